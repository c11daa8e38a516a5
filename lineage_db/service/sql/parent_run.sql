SELECT parent_job_id::VARCHAR, min(event_us) FROM {{ table lineage_events }}
WHERE parent_run_id IN ({{ ids }}) GROUP BY ALL ORDER BY ALL LIMIT 1
