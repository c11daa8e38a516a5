-- `named_runs`: each mention of a run, by an event of its own or by one of a child.
named_runs AS NOT MATERIALIZED (
    SELECT job_id, run_id, event_us, true AS is_own FROM {{ table lineage_events }} WHERE kind = 'RUN'
    UNION ALL
    SELECT parent_job_id, parent_run_id, event_us, false FROM {{ table lineage_events }}
    WHERE parent_job_id IS NOT NULL
)
