-- The columns at `moment` whose name holds a text.
WITH
args AS (SELECT {{ moment }}::BIGINT AS moment_us),
candidates AS (SELECT record_key AS object_id FROM {{ table lineage_nodes }} WHERE NOT transient)
SELECT column_name, list((object_id::VARCHAR, {{ include explorer/key x=column_id }})) AS holders
FROM ({{ include resolve/columns_then of=candidates }})
WHERE present AND contains(lower(column_name), ?)
GROUP BY column_name
