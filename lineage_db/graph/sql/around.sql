-- The pairs of objects, or of columns if $1 names a column, that lie upstream or downstream of $1.
SELECT source_id, target_id, source_column_name, target_column_name
FROM trace_lineage($1, 'UPSTREAM', $2, $3)
UNION
SELECT source_id, target_id, source_column_name, target_column_name
FROM trace_lineage($1, 'DOWNSTREAM', $2, $3)
