-- One row for the object whose id is $1, and one for each of its columns.
WITH places AS (
    SELECT object_name, NULL AS column_name, object_domain AS data_type, 0 AS position
    FROM system_history.lineage_objects WHERE object_id = $1
    UNION ALL
    SELECT object_name, column_name, data_type, ordinal_position
    FROM system_history.lineage_columns WHERE object_id = $1 AND status <> 'DROPPED'
),
tags AS (SELECT column_name, list(DISTINCT tag ORDER BY tag) AS tags FROM lineage_tags() WHERE object_id = $1 GROUP BY ALL)
SELECT p.object_name, p.column_name, p.data_type, d.description, d.inherited_from, t.tags
FROM places p
LEFT JOIN lineage_descriptions() d ON d.object_name = p.object_name AND d.column_name IS NOT DISTINCT FROM p.column_name
LEFT JOIN tags t ON t.column_name IS NOT DISTINCT FROM p.column_name
ORDER BY p.position
