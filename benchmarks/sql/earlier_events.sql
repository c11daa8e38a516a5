-- Repeats a history's events, and the facets that differ from run to run, at earlier times.
USE system_history;
CREATE TEMP MACRO copy_of(id, n) AS md5(id::VARCHAR || n)::UUID;
INSERT INTO lineage_facets
SELECT f.* REPLACE (copy_of(record_key, n) AS record_key) FROM lineage_facets f, range({copies}) _(n)
WHERE facets LIKE '{{"nominalTime"%' OR facets LIKE '{{"outputStatistics"%';
CREATE TEMP TABLE loaded AS FROM lineage_events;
DELETE FROM lineage_events;
CHECKPOINT;
INSERT INTO lineage_events
SELECT e.* REPLACE (
    copy_of(record_key, n) AS record_key, copy_of(run_id, n) AS run_id, copy_of(run_facets, n) AS run_facets,
    event_us - (n + 1) * {span_us} AS event_us
)
FROM loaded e, range({copies}) _(n) ORDER BY event_us;
INSERT INTO lineage_events FROM loaded;
UPDATE lineage_jobs SET created_us = created_us - {copies}::BIGINT * {span_us};
UPDATE lineage_datasets SET created_us = created_us - {copies}::BIGINT * {span_us};
