-- Every active edge between two objects, with its columns under today's names.
WITH
{{ include resolve/objects }},
{{ include resolve/active_edges }},
mapped_edges AS (FROM usable WHERE has_columns),
reached_names AS MATERIALIZED ({{ include resolve/columns of=objects }}),
links AS MATERIALIZED ({{ include resolve/named_links }}),
forward AS ({{ include resolve/column_map key=source_name value=target_name }}),
backward AS ({{ include resolve/column_map key=target_name value=source_name }}),
newest AS (
    SELECT u.source_id, u.target_id,
           arg_min({{ include resolve/statement }}, {{ include resolve/age }}) AS statement, bool_and(e.indirect) AS only_steers
    FROM usable u JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
    GROUP BY ALL
)
SELECT s.object_domain AS source_object_domain,
       {{ include resolve/display o=s }} AS source_object_name,
       t.object_domain AS target_object_domain,
       {{ include resolve/display o=t }} AS target_object_name,
       t.status AS target_status,
       {{ include resolve/process e=n.statement only_steers=n.only_steers text=NULL }} AS process,
       n.source_id, n.target_id, n.statement.lineage_kind,
       coalesce(f.mapping, map()) AS source_to_target_columns,
       coalesce(b.mapping, map()) AS target_to_source_columns
FROM newest n
JOIN objects s ON s.object_id = n.source_id
JOIN objects t ON t.object_id = n.target_id
LEFT JOIN forward f ON f.source_id = n.source_id AND f.target_id = n.target_id
LEFT JOIN backward b ON b.source_id = n.source_id AND b.target_id = n.target_id
