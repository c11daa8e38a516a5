-- The column edges within some object edges, oldest first.
WITH
args AS (SELECT {{ indirect }} AS with_steering),
mapped_edges AS MATERIALIZED (
    SELECT record_key AS edge_id, source_lineage_key AS source_id, target_lineage_key AS target_id
    FROM {{ table lineage_unresolved }} WHERE record_key IN ({{ ids }})
),
ends AS (SELECT target_id AS object_id FROM mapped_edges),
reached_names AS MATERIALIZED ({{ include resolve/columns of=ends }}),
{{ include functions/all_links }}
SELECT l.edge_id::VARCHAR, l.source_column_id::VARCHAR, l.target_column_id::VARCHAR, l.subtype, l.masking, l.expression
FROM links l JOIN {{ table lineage_unresolved }} e ON e.record_key = l.edge_id
WHERE l.source_column_id IS NOT NULL
ORDER BY e.origin = 'observed', e.confidence, e.event_us, l.edge_id DESC, l.subtype DESC
