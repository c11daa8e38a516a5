-- `links`: the value edges and, if `args.with_steering`, an edge from each steering column to each column
-- written. A column that is gone stays for as long as it feeds another.
recorded_links AS MATERIALIZED (
    SELECT edge_id, source_id, target_id, f.source_id AS source_column_id, f.target_id AS target_column_id,
           f.subtype, f.masking, f.expression
    FROM (
        SELECT r.*, unnest(e.column_flows) AS f
        FROM {{ table lineage_unresolved }} e JOIN mapped_edges r ON r.edge_id = e.record_key
    )
    UNION ALL
    SELECT edge_id, source_id, target_id, s.column_id, unnest(written_columns), s.subtype, false, NULL
    FROM (
        SELECT r.*, e.written_columns, unnest(e.steering_columns) AS s
        FROM {{ table lineage_unresolved }} e
        JOIN mapped_edges r ON r.edge_id = e.record_key
        JOIN args a ON a.with_steering
    )
),
links AS (
    SELECT l.* FROM recorded_links l JOIN reached_names t ON t.column_id = l.target_column_id
    WHERE l.source_column_id <> l.target_column_id
      AND (t.present OR t.column_id IN (SELECT source_column_id FROM recorded_links))
)
