SELECT run_id::VARCHAR
FROM (
    SELECT run_id, {{ include graph/run_states }}
    FROM {{ table lineage_events }}
    WHERE job_id = {{ job }} AND kind = 'RUN' AND run_id NOT IN ({{ but }})
    GROUP BY run_id
    HAVING bool_or(list_contains(written, {{ dataset }}::UUID))
)
WHERE has_written OR ended_us IS NULL
ORDER BY has_written DESC, time_us DESC, run_id DESC
LIMIT 1
