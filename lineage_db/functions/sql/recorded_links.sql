-- `recorded_links`: what the stored edges `mapped_edges` say of columns, as links `from_node` -> `to_node`.
-- A node is a column, or an object's id for its rows, or a junction. Each steering column steers each written
-- column: rather than all those pairs, there are links of half a step to a junction, and on from it.
-- `source_column_id` and `target_column_id` are NULL where the node is no column.
edge_facts AS MATERIALIZED (
    SELECT r.edge_id, r.source_id, r.target_id, e.origin, e.scope, e.query_kind, e.column_flows, e.counted_columns,
           e.steering_columns, e.written_columns, e.field_flows
    FROM {{ table lineage_unresolved }} e JOIN mapped_edges r ON r.edge_id = e.record_key
),
steered_edges AS (SELECT e.* FROM edge_facts e JOIN args ON with_steering WHERE len(steering_columns) > 0),
stored_links AS MATERIALIZED (
    SELECT edge_id, source_id, target_id, f.source_id AS from_node, f.target_id AS to_node, 1::DOUBLE AS length,
           f.source_id AS source_column_id, f.target_id AS target_column_id, f.subtype, f.masking, f.expression
    FROM (SELECT edge_id, source_id, target_id, unnest(column_flows) AS f FROM edge_facts)
    WHERE f.source_id <> f.target_id
    UNION ALL
    SELECT edge_id, source_id, target_id, source_id, c, 1, NULL, c, 'AGGREGATION', false, NULL
    FROM (SELECT edge_id, source_id, target_id, unnest(counted_columns) AS c FROM edge_facts)
    UNION ALL
    SELECT edge_id, source_id, target_id, s.column_id, edge_id, 0.5, s.column_id, NULL, s.subtype, false, NULL
    FROM (SELECT edge_id, source_id, target_id, unnest(steering_columns) AS s FROM steered_edges)
    UNION ALL
    SELECT edge_id, source_id, target_id, edge_id, c, 0.5, NULL, c, NULL, false, NULL
    FROM (SELECT edge_id, source_id, target_id, unnest(written_columns) AS c FROM steered_edges)
),
-- A column that is gone stays for as long as it feeds another.
recorded_links AS (
    SELECT l.* FROM stored_links l LEFT JOIN reached_names t ON t.column_id = l.target_column_id
    WHERE l.target_column_id IS NULL OR t.present OR t.column_id IN (SELECT from_node FROM stored_links)
)
