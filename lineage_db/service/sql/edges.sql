-- The edges that `trace_lineage` walks at a moment, or now, without their columns.
WITH RECURSIVE
args AS (SELECT {{ moment_us }}::BIGINT AS moment_us),
objects_then AS MATERIALIZED (SELECT object_id, status FROM {{ table lineage_objects }}),
{{ include resolve/known_edges }}
SELECT u.edge_id::VARCHAR, u.source_id::VARCHAR, u.target_id::VARCHAR, e.indirect, e.origin, e.scope,
       e.code_file, e.code_line, e.job_namespace, e.job_name, e.event_us
FROM usable u JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
ORDER BY e.origin = 'observed', e.confidence, e.event_us, u.edge_id DESC
