-- The columns of recorded objects. A table that no recorded statement has touched has none yet.
WITH {{ include resolve/objects }}
SELECT n.c.column_id, o.object_id, {{ include resolve/display o=o }} AS object_name, n.c.name AS column_name,
       n.c.position + 1 AS ordinal_position, n.c.type AS data_type,
       CASE WHEN n.c.position IS NULL THEN 'DROPPED' ELSE o.status END AS status
FROM (SELECT record_key, unnest(columns) AS c FROM {{ table lineage_nodes }}) n
JOIN objects o ON o.object_id = n.record_key
