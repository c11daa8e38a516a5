-- Every time zone's hours begin on a quarter of an hour.
SELECT event_us // 900000000 * 900000000, lower(event_type), count(*) FROM {{ table lineage_events }}
WHERE event_us >= {{ since_us }} AND event_type IN ('START', 'COMPLETE', 'FAIL', 'ABORT') GROUP BY ALL
