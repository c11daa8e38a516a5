-- The edges that `trace_lineage` follows at `moment`, the most trusted first. No columns are read.
WITH RECURSIVE
args AS (SELECT {{ moment }}::BIGINT AS moment_us),
{{ include resolve/objects }},
{{ include resolve/objects_then }},
{{ include resolve/known_edges }}
SELECT u.edge_id::VARCHAR, u.source_id::VARCHAR, u.target_id::VARCHAR, e.indirect,
       coalesce(e.source_build < s.build, false) AS replaced, e.origin, e.job_namespace, e.job_name,
       e.code_file || coalesce(':' || e.code_line, '') AS location
FROM usable u
JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
JOIN objects_then s ON s.object_id = u.source_id
ORDER BY e.origin = 'observed' DESC, e.origin = 'possible', e.confidence DESC, e.event_us DESC, u.edge_id
