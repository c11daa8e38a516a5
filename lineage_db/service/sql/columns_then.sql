-- A column's past names and types are recorded; its past places are not.
SELECT p.name, {{ include resolve/type_then c=c at={{ moment_us }} }}
FROM (
    SELECT c, unnest(c.names) AS p
    FROM (SELECT unnest(columns) AS c FROM {{ table lineage_nodes }} WHERE record_key IN ({{ ids }}))
)
WHERE p.began_us <= {{ moment_us }} AND coalesce(p.ended_us > {{ moment_us }}, true)
ORDER BY c.position, p.name
