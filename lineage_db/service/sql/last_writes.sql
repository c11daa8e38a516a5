-- For each dataset id in $1, the last write up to the time at the same place in $2.
WITH {{ include service/writes }},
asked AS (SELECT unnest($1::UUID[]) AS dataset_id, unnest($2::BIGINT[]) AS until_us),
last_of_instant AS (SELECT dataset_id, time_us, max(run_id) AS run_id FROM writes GROUP BY ALL)
SELECT a.dataset_id::VARCHAR, a.until_us, w.time_us, w.run_id::VARCHAR
FROM asked a ASOF JOIN last_of_instant w ON a.dataset_id = w.dataset_id AND a.until_us >= w.time_us
