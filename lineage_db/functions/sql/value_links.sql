-- `links`: the value edges between columns that exist today.
links AS (
    SELECT m.edge_id, m.source_id, m.target_id, m.source_column_id, m.target_column_id
    FROM (
        SELECT edge_id, source_id, target_id, entry.key AS source_column_id, unnest(entry.value) AS target_column_id
        FROM (
            SELECT r.*, unnest(map_entries(e.source_to_target_columns)) AS entry
            FROM {{ table lineage_unresolved }} e JOIN mapped_edges r ON r.edge_id = e.record_key
        )
    ) m
    JOIN reached_names s ON s.column_id = m.source_column_id AND s.present
    JOIN reached_names t ON t.column_id = m.target_column_id AND t.present
)
