-- The jobs that OpenLineage events had named by `moment`, and whether each was deleted through the API since.
-- A facet is stored as [time, key, gist].
SELECT j.namespace, j.name, nullif(j.facets ->> '$.documentation[2]', 'false'),
       nullif(j.facets ->> '$.sourceCodeLocation[2]', 'false'), j.facets ->> '$." parent"[2]',
       coalesce(j.updated_us <= try_cast(l.properties ->> 'hidden_through_us' AS BIGINT), false) AS is_deleted
FROM {{ table lineage_jobs }} j
LEFT JOIN {{ table lineage_labels }} l ON l.kind = 'job' AND l.name = j.record_key::VARCHAR
WHERE coalesce(j.created_us <= {{ moment }}::BIGINT, true)
