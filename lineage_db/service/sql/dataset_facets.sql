-- When the events that name some datasets began to give them each set of facets.
SELECT event_us, facets::VARCHAR
FROM (
    SELECT event_us, use.facets, lag(use.facets) OVER (ORDER BY event_us, use.facets) AS before
    FROM (SELECT event_us, unnest(list_concat(inputs, outputs)) AS use FROM {{ table lineage_events }})
    WHERE use.dataset_id IN ({{ ids }}) AND use.facets IS NOT NULL
)
WHERE facets IS DISTINCT FROM before
ORDER BY ALL
