-- What could not be traced. The gaps of an object go when it is rebuilt.
WITH {{ include resolve/objects }}
SELECT g.code, CASE WHEN o.object_id IS NOT NULL THEN {{ include resolve/display o=o }} END AS object_name,
       c.column_name, g.query_id,
       make_timestamptz(g.event_us) AS event_time, g.message, g.object_id, g.column_id
FROM {{ table lineage_gap_records }} g
LEFT JOIN objects o ON o.object_id = g.object_id
LEFT JOIN ({{ include resolve/columns of=system_history.lineage_gap_records }}) c ON c.column_id = g.column_id
WHERE g.object_id IS NULL OR o.object_id IS NOT NULL
