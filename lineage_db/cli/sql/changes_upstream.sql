-- Keeps the changes of what $2 names, and of all that feeds or steers it, now or at $1.
WHERE EXISTS (
    FROM (
        SELECT unnest([source_id, target_id]) AS object_id, unnest([source_column_name, target_column_name]) AS column_name,
               target_column_name IS NULL AS is_whole
        FROM (FROM trace_lineage($2, 'UPSTREAM') UNION ALL FROM trace_lineage($2, 'UPSTREAM', as_of := $1))
        UNION ALL
        SELECT object_id, column_name, column_name IS NULL FROM lineage_logic($2)
    ) upstream
    WHERE upstream.object_id = listed.object_id
      AND (is_whole OR listed.column_name IS NULL OR upstream.column_name IN (listed.column_name, listed.previous_name))
)
