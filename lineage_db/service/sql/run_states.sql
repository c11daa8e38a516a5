-- The part of `EventRun` that SQL must filter and sort by, for a group of one run's events.
max(event_us) AS updated_us,
max(event_us) FILTER (event_type IN ('COMPLETE', 'ABORT', 'FAIL')) AS ended_us,
coalesce(ended_us, updated_us) AS time_us,
bool_or(streaming OR kind <> 'RUN') OR coalesce(
    max(event_us) FILTER (event_type = 'COMPLETE')
    > coalesce(max(event_us) FILTER (event_type IN ('ABORT', 'FAIL')), -9223372036854775807), false
) AS has_written
