-- For each job: the id and last time of its newest runs, and how many it has. A run that only its
-- children speak of counts too.
WITH named AS (
    SELECT job_id, run_id, event_us, true AS is_own FROM {{ table lineage_events }}
    WHERE job_id IN ({{ ids }}) AND kind = 'RUN'
    UNION ALL
    SELECT parent_job_id, parent_run_id, event_us, false FROM {{ table lineage_events }}
    WHERE parent_job_id IN ({{ ids }})
),
runs AS (
    SELECT job_id, run_id, coalesce(max(event_us) FILTER (is_own), min(event_us)) AS updated_us
    FROM named GROUP BY ALL
)
SELECT job_id::VARCHAR, run_id::VARCHAR, updated_us, count(*) OVER (PARTITION BY job_id)
FROM runs
QUALIFY row_number() OVER (PARTITION BY job_id ORDER BY updated_us DESC, run_id DESC) <= {{ limit }}
