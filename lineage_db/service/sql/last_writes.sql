-- For each dataset id in $1, the last write up to the time at the same place in $2, if that was at most
-- `span_us` before. Only the runs with an event in those periods are looked at.
WITH
asked AS MATERIALIZED (SELECT unnest($1::UUID[]) AS dataset_id, unnest($2::BIGINT[]) AS until_us),
near AS MATERIALIZED (
    SELECT DISTINCT run_id FROM {{ table lineage_events }}
    WHERE event_us >= {{ earliest_us }}
      AND event_us // {{ span_us }} IN (SELECT until_us // {{ span_us }} - unnest([0, 1]) FROM asked)
),
states AS (
    SELECT run_id, flatten(list(written)) AS dataset_ids, {{ include graph/run_states }}
    FROM {{ table lineage_events }}
    WHERE rowid IN (SELECT rowid FROM {{ table lineage_events }} WHERE run_id IN (FROM near))
    GROUP BY run_id, job_id
),
writes AS (
    SELECT dataset_id, time_us, max(run_id) AS run_id
    FROM (SELECT unnest(dataset_ids) AS dataset_id, time_us, run_id FROM states WHERE has_written)
    GROUP BY ALL
)
SELECT a.dataset_id::VARCHAR, a.until_us, w.time_us, w.run_id::VARCHAR
FROM asked a ASOF JOIN writes w ON a.dataset_id = w.dataset_id AND a.until_us >= w.time_us
WHERE w.time_us >= a.until_us - {{ span_us }}
