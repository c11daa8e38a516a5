-- `links`: the pairs of columns that the stored edges `mapped_edges` join, with the steering ones if
-- `args.with_steering`. A row count has no source column.
{{ include functions/recorded_links }},
links AS (
    SELECT l.edge_id, l.source_id, l.target_id, l.source_column_id,
           coalesce(l.target_column_id, x.target_column_id) AS target_column_id, l.subtype, l.masking, l.expression
    FROM recorded_links l LEFT JOIN recorded_links x ON x.from_node = l.to_node AND x.from_node = x.edge_id
    WHERE l.length = 1 OR l.source_column_id <> x.target_column_id
)
