-- Every active edge between two objects, with its columns under today's names.
WITH
{{ include resolve/objects }},
{{ include resolve/active_edges }},
names AS MATERIALIZED (SELECT * FROM ({{ include resolve/columns of=objects }}) WHERE present),
links AS MATERIALIZED (
    SELECT DISTINCT m.source_id, m.target_id, s.column_name AS source_name, t.column_name AS target_name
    FROM (
        SELECT u.source_id, u.target_id, unnest(e.column_flows) AS flow
        FROM usable u JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
        WHERE u.has_columns
    ) m
    JOIN names s ON s.column_id = m.flow.source_id
    JOIN names t ON t.column_id = m.flow.target_id
),
forward AS ({{ include resolve/column_map key=source_name value=target_name }}),
backward AS ({{ include resolve/column_map key=target_name value=source_name }}),
newest AS (
    SELECT u.source_id, u.target_id, e.query_id, e.query_kind, e.lineage_kind, e.event_us, e.job_namespace,
           e.job_name, e.run_id, bool_and(e.indirect) OVER pair AS only_steers
    FROM usable u JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
    WINDOW pair AS (PARTITION BY u.source_id, u.target_id)
    QUALIFY row_number() OVER (pair ORDER BY e.event_us DESC, u.edge_id) = 1
)
SELECT s.object_domain AS source_object_domain,
       {{ include resolve/display o=s }} AS source_object_name,
       t.object_domain AS target_object_domain,
       {{ include resolve/display o=t }} AS target_object_name,
       t.status AS target_status,
       {{ include resolve/process e=n only_steers=n.only_steers text=NULL }} AS process,
       n.source_id, n.target_id, n.lineage_kind,
       coalesce(f.mapping, map()) AS source_to_target_columns,
       coalesce(b.mapping, map()) AS target_to_source_columns
FROM newest n
JOIN objects s ON s.object_id = n.source_id
JOIN objects t ON t.object_id = n.target_id
LEFT JOIN forward f ON f.source_id = n.source_id AND f.target_id = n.target_id
LEFT JOIN backward b ON b.source_id = n.source_id AND b.target_id = n.target_id
