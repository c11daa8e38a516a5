-- The events that a replayed journal stored came with the gap that says so.
SELECT DISTINCT version FROM {{ table lineage_events }}
WHERE version >= (SELECT min(version) FROM {{ table lineage_gap_records }} WHERE record_key = {{ key }})
