SELECT 1 FROM (SELECT unnest(inputs) AS use FROM {{ table lineage_events }} WHERE event_us < {{ time_us }})
WHERE use.dataset_id IN ({{ ids }}) LIMIT 1
