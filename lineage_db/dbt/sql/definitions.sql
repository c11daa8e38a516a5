-- The tables and views that dbt has built: each with its definition, and the unique id that it last had.
SELECT record_key::VARCHAR,
       [a.value FOR a IN annotations IF a.kind = 'DEFINITION'][1],
       [a.value FOR a IN annotations IF a.kind = 'ALIAS' AND a.scope = $1 AND NOT starts_with(a.value, 'source.')][1]
FROM {{ table lineage_nodes }}
WHERE dropped_us IS NULL AND len(annotations) > 0
