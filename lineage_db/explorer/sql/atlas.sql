-- Every object at `moment`, with the edges into it that `trace_lineage` follows. No columns are read.
WITH RECURSIVE
args AS (SELECT {{ moment }}::BIGINT AS moment_us),
{{ include resolve/objects }},
{{ include resolve/objects_then }},
{{ include resolve/known_edges }},
inputs AS (
    SELECT u.target_id, list((
        u.edge_id::VARCHAR, u.source_id::VARCHAR, e.indirect, coalesce(e.source_build < s.build, false)
    ) ORDER BY e.origin = 'observed' DESC, e.confidence DESC, e.event_us DESC, u.edge_id) AS edges
    FROM usable u
    JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
    JOIN objects_then s ON s.object_id = u.source_id
    GROUP BY u.target_id
)
SELECT o.object_id::VARCHAR AS id, {{ include resolve/display o=o }} AS name, o.bare_name, o.object_domain AS kind,
       o.binding, o.status, o.namespace, coalesce(o.written_us, o.built_us) AS written_us,
       coalesce(i.edges, []) AS edges
FROM objects_then o
LEFT JOIN inputs i ON i.target_id = o.object_id
WHERE o.status <> 'DROPPED' OR o.object_id IN (SELECT source_id FROM usable)
ORDER BY name, id
