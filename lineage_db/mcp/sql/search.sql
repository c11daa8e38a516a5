-- The objects and columns whose name or description holds each of the words in $1. Whole names come first.
WITH named AS (
    SELECT object_domain, object_name, NULL AS column_name, NULL AS data_type
    FROM system_history.lineage_objects WHERE status <> 'DROPPED'
    UNION ALL
    SELECT 'COLUMN', object_name, column_name, data_type FROM system_history.lineage_columns WHERE status <> 'DROPPED'
),
found AS (
    SELECT n.*, d.description, lower(concat_ws('.', n.object_name, n.column_name)) AS full_name
    FROM named n
    LEFT JOIN lineage_descriptions() d ON d.object_name = n.object_name AND d.column_name IS NOT DISTINCT FROM n.column_name
)
SELECT * EXCLUDE (full_name) FROM found
WHERE len(list_filter($1::VARCHAR[], lambda word: NOT contains(concat_ws(' ', full_name, lower(description)), word))) = 0
ORDER BY ends_with(full_name, '.' || $1[-1]) DESC, contains(lower(coalesce(column_name, object_name)), $1[-1]) DESC,
         column_name IS NULL DESC, length(full_name), full_name
