-- How an OpenLineage run stands, as aggregates over its events. Of two endings at one instant, the worse wins.
-- The service's `EventRun` has the same rules, for events that are not stored yet.
min(event_us) FILTER (event_type IN ('START', 'RUNNING')) AS started_us,
max(event_us) AS updated_us,
max(event_us) FILTER (event_type IN ('COMPLETE', 'ABORT', 'FAIL')) AS ended_us,
coalesce(ended_us, updated_us) AS time_us,
CASE WHEN ended_us IS NULL THEN CASE WHEN count(event_type) > 0 THEN 'RUNNING' ELSE 'UNKNOWN' END
     WHEN ended_us = max(event_us) FILTER (event_type = 'FAIL') THEN 'FAILED'
     WHEN ended_us = max(event_us) FILTER (event_type = 'ABORT') THEN 'ABORTED'
     ELSE 'COMPLETED' END AS run_state,
bool_or(streaming OR kind <> 'RUN') OR run_state = 'COMPLETED' AS has_written
