-- The latest runs, of one job or of all, newest first. A statement outside any job is a run of its own.
(job := NULL, history := NULL) AS TABLE
WITH args AS MATERIALIZED (SELECT job::VARCHAR AS asked)
{{ deferred }}
WITH
{{ include resolve/objects }},
runs AS MATERIALIZED (SELECT r.* FROM {{ table lineage_runs }} r JOIN args ON asked IS NULL OR r.job_name = asked),
used AS (
    SELECT record_key, list(object_name ORDER BY encode(object_name)) FILTER (is_input) AS inputs,
           list(object_name ORDER BY encode(object_name)) FILTER (NOT is_input) AS outputs
    FROM (
        SELECT record_key, unnest(inputs) AS object_id, true AS is_input FROM runs
        UNION ALL
        SELECT record_key, unnest(outputs), false FROM runs
    )
    JOIN (SELECT object_id, {{ include resolve/display o=o }} AS object_name FROM objects o) USING (object_id)
    GROUP BY record_key
)
SELECT make_timestamptz(r.started_us) AS started_at,
       CASE WHEN r.state IS NOT NULL THEN (r.ended_us - r.started_us) / 1e6 END AS duration_seconds,
       r.job_namespace, r.job_name, r.state, r.error, r.rows_written,
       coalesce(u.inputs, []) AS inputs, coalesce(u.outputs, []) AS outputs,
       r.record_key::VARCHAR AS run_id, r.parent_run_id
FROM runs r LEFT JOIN used u ON u.record_key = r.record_key
ORDER BY r.started_us DESC, run_id
