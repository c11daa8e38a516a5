-- Observed edges into current builds. Unlike system_history.lineage, they outlast a rebuild of their source.
WITH edges AS (
    SELECT s.object_name AS source, t.object_name AS target, e.column_flows
    FROM system_history.lineage_unresolved e
    JOIN system_history.lineage_objects s ON s.object_id = e.source_lineage_key
    JOIN system_history.lineage_objects t ON t.object_id = e.target_lineage_key
    WHERE e.ended_us IS NULL AND e.origin = 'observed' AND t.status <> 'DROPPED'
)
SELECT source, target, NULL, NULL FROM edges WHERE source <> target
UNION
SELECT f.source, f.target, s.column_name, t.column_name
FROM (SELECT source, target, unnest(column_flows) AS flow FROM edges) f
JOIN system_history.lineage_columns s ON s.column_id = f.flow.source_id
JOIN system_history.lineage_columns t ON t.column_id = f.flow.target_id
WHERE t.status <> 'DROPPED'
