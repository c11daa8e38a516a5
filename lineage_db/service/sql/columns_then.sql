-- A column's past names are recorded; its past types and places are not.
SELECT p.name, c.type
FROM (
    SELECT c, unnest(c.names) AS p
    FROM (SELECT unnest(columns) AS c FROM {{ table lineage_nodes }} WHERE record_key IN ({{ ids }}))
)
WHERE p.began_us <= {{ moment_us }} AND coalesce(p.ended_us > {{ moment_us }}, true)
ORDER BY c.position, p.name
