-- The newest `limit` runs of each job, or of the job named $1 and $2, as they stood at `moment`. Newest first.
-- An OpenLineage job event counts as a run in the state DECLARED, since it names datasets as a run does.
WITH
args AS (
    SELECT coalesce({{ moment }}::BIGINT, 9223372036854775807) AS moment_us, $1::VARCHAR AS namespace, $2::VARCHAR AS name
),
jobs AS MATERIALIZED (
    SELECT j.record_key AS job_id, j.namespace, j.name FROM {{ table lineage_jobs }} j JOIN args a ON true
    WHERE a.name IS NULL OR (j.namespace = a.namespace AND j.name = a.name)
),
events AS NOT MATERIALIZED (SELECT e.* FROM {{ table lineage_events }} e JOIN args a ON e.event_us <= a.moment_us),
reported AS MATERIALIZED (
    SELECT namespace, name, run_id, job_id, CASE WHEN is_run THEN run_state ELSE 'DECLARED' END AS state,
           started_us, ended_us, updated_us
    FROM (
        SELECT j.namespace, j.name, e.run_id, e.job_id, any_value(e.kind) = 'RUN' AS is_run, {{ include graph/run_states }}
        FROM events e JOIN jobs j ON j.job_id = e.job_id
        GROUP BY j.namespace, j.name, e.run_id, e.job_id
    )
),
recorded AS MATERIALIZED (
    SELECT coalesce(r.job_namespace, '') AS namespace, r.job_name AS name, r.record_key AS run_id,
           CASE WHEN r.ended_us > a.moment_us THEN 'RUNNING'
                WHEN r.state = 'COMPLETE' THEN 'COMPLETED' ELSE coalesce(r.state, 'UNKNOWN') END AS state,
           r.started_us, CASE WHEN r.ended_us <= a.moment_us AND r.state IS NOT NULL THEN r.ended_us END AS ended_us,
           least(r.ended_us, a.moment_us) AS updated_us, r.inputs, r.outputs, r.parent_run_id,
           CASE WHEN r.ended_us <= a.moment_us THEN r.error END AS error,
           CASE WHEN r.ended_us <= a.moment_us THEN r.rows_written END AS rows_written
    FROM {{ table lineage_runs }} r JOIN args a ON r.started_us <= a.moment_us
    WHERE r.job_name IS NOT NULL AND r.record_key NOT IN (SELECT run_id FROM reported)
      AND (a.name IS NULL OR (coalesce(r.job_namespace, '') = a.namespace AND r.job_name = a.name))
),
-- A parent's run may be known only from its children.
mentioned AS (
    SELECT j.namespace, j.name, e.parent_run_id AS run_id, 'UNKNOWN' AS state, min(e.event_us) AS updated_us
    FROM events e JOIN jobs j ON j.job_id = e.parent_job_id
    WHERE e.parent_run_id NOT IN (SELECT run_id FROM reported UNION ALL SELECT run_id FROM recorded)
    GROUP BY ALL
),
newest AS MATERIALIZED (
    SELECT *, count(*) FILTER (state <> 'DECLARED') OVER (PARTITION BY namespace, name) AS total
    FROM (FROM reported UNION ALL BY NAME FROM recorded UNION ALL BY NAME FROM mentioned)
    QUALIFY row_number() OVER (
        PARTITION BY namespace, name, state = 'DECLARED' ORDER BY updated_us DESC, run_id DESC
    ) <= {{ limit }}
),
details AS (
    SELECT e.run_id, e.job_id, flatten(list([use.dataset_id FOR use IN e.inputs])) AS inputs,
           flatten(list(e.written)) AS outputs, arg_max(f.facets ->> '$.errorMessage.message', e.event_us) AS error
    FROM (FROM events WHERE run_id IN (SELECT run_id FROM newest)) e
    LEFT JOIN {{ table lineage_facets }} f ON f.record_key = CASE WHEN e.event_type IN ('FAIL', 'ABORT') THEN e.run_facets END
    GROUP BY e.run_id, e.job_id
)
SELECT n.namespace, n.name, n.total, n.run_id::VARCHAR, n.state, n.started_us, n.ended_us, n.updated_us,
       CASE WHEN n.state IN ('FAILED', 'ABORTED') THEN coalesce(n.error, d.error) END, n.rows_written,
       coalesce(n.inputs, d.inputs, [])::VARCHAR[], coalesce(n.outputs, d.outputs, [])::VARCHAR[], p.namespace, p.name
FROM newest n
LEFT JOIN details d ON d.run_id = n.run_id AND d.job_id = n.job_id
LEFT JOIN recorded p ON p.run_id::VARCHAR = n.parent_run_id
ORDER BY n.updated_us DESC, n.run_id DESC
