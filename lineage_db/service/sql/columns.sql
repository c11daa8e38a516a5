SELECT record_key::VARCHAR, c.column_id::VARCHAR, c.name, c.type, c.tags, c.position IS NOT NULL
FROM (SELECT record_key, unnest(columns) AS c FROM {{ table lineage_nodes }} WHERE record_key IN ({{ ids }}))
ORDER BY c.position
