-- The pairs of columns that the stored edges `mapped_edges` join, among those of `reached_names` that exist today.
SELECT DISTINCT m.source_id, m.target_id, s.column_id AS source_column_id, t.column_id AS target_column_id,
       s.column_name COLLATE C AS source_name, t.column_name COLLATE C AS target_name
FROM (
    SELECT u.source_id, u.target_id, unnest(e.column_flows) AS flow
    FROM mapped_edges u JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
) m
JOIN reached_names s ON s.column_id = m.flow.source_id AND s.present
JOIN reached_names t ON t.column_id = m.flow.target_id AND t.present
