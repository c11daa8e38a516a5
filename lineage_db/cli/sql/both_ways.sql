SELECT 'UPSTREAM' AS direction, * FROM trace_lineage($1, 'UPSTREAM', $2, $3)
UNION ALL
SELECT 'DOWNSTREAM', * FROM trace_lineage($1, 'DOWNSTREAM', $2, $3)
