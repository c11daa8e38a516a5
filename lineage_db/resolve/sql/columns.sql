-- The columns of the objects in `{{ of }}`, under today's names.
SELECT record_key AS object_id, c.column_id, c.name AS column_name, c.position IS NOT NULL AS present, c.retired
FROM (
    SELECT record_key, unnest(columns) AS c FROM {{ table lineage_nodes record_key columns }}
    WHERE record_key IN (SELECT object_id FROM {{ of }})
)
