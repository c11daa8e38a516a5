-- `writes`: the runs that have surely written some datasets.
naming AS MATERIALIZED (
    SELECT DISTINCT dataset_id, run_id, job_id
    FROM (SELECT unnest(written) AS dataset_id, run_id, job_id FROM {{ table lineage_events }})
    WHERE dataset_id IN ({{ ids }})
),
states AS (
    SELECT run_id, job_id, {{ include graph/run_states }}
    FROM {{ table lineage_events }} WHERE run_id IN (SELECT run_id FROM naming) GROUP BY run_id, job_id
),
writes AS (
    SELECT n.dataset_id, n.run_id, s.time_us
    FROM naming n JOIN states s ON s.run_id = n.run_id AND s.job_id IS NOT DISTINCT FROM n.job_id
    WHERE s.has_written
)
