SELECT record_key::VARCHAR
FROM (SELECT record_key, unnest([c.column_id FOR c IN columns]) AS column_id FROM {{ table lineage_nodes }})
WHERE column_id IN ({{ ids }})
