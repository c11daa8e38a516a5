SELECT record_key::VARCHAR, c.column_id::VARCHAR, c.name, c.type,
       [a.value FOR a IN annotations IF a.kind = 'TAG' AND a.column_id = c.column_id], c.position IS NOT NULL
FROM (SELECT record_key, annotations, unnest(columns) AS c FROM {{ table lineage_nodes }} WHERE record_key IN ({{ ids }}))
ORDER BY c.position
