-- For each job in $1, the id and last time of its newest runs, among those with an event since the time at
-- the same place in $2. A run that only its children speak of counts too.
WITH {{ include service/named_runs }},
asked AS (SELECT unnest($1::UUID[]) AS job_id, unnest($2::BIGINT[]) AS since_us),
recent AS MATERIALIZED (
    SELECT DISTINCT run_id FROM named_runs JOIN asked USING (job_id)
    WHERE event_us >= since_us AND event_us >= {{ earliest_us }}
),
runs AS (
    SELECT job_id, run_id, coalesce(max(event_us) FILTER (is_own), min(event_us)) AS updated_us
    FROM named_runs WHERE run_id IN (FROM recent) GROUP BY ALL
)
SELECT job_id::VARCHAR, run_id::VARCHAR, updated_us
FROM runs JOIN asked USING (job_id)
WHERE updated_us >= since_us
QUALIFY row_number() OVER (PARTITION BY job_id ORDER BY updated_us DESC, run_id DESC) <= {{ limit }}
