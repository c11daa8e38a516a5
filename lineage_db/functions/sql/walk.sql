-- The one traversal. From `{{ start }}`, over `usable`, in the direction `args.upstream`, it gives `found`:
-- one row for each stored edge (object walk) or column link of one (column walk), with its distance.
-- Objects are walked first, so that only the column mappings of the edges reached are read.
object_links AS MATERIALIZED (
    SELECT u.*, CASE WHEN upstream THEN target_id ELSE source_id END AS near,
                CASE WHEN upstream THEN source_id ELSE target_id END AS far
    FROM usable u JOIN args ON true
),
{{ include functions/breadth_first out=reached_objects over=object_links key=object_id }},
reached_edges AS MATERIALIZED (
    SELECT l.*, r.steps + 1 AS steps, s.is_column
    FROM object_links l JOIN reached_objects r ON r.node = l.near
    JOIN (SELECT DISTINCT is_column FROM {{ start }}) s ON true
),
mapped_edges AS MATERIALIZED (SELECT * FROM reached_edges WHERE is_column AND has_columns),
mapped_objects AS (SELECT unnest([source_id, target_id]) AS object_id FROM mapped_edges),
reached_names AS MATERIALIZED ({{ include resolve/{{ columns }} of=mapped_objects }}),
{{ include functions/{{ links }} }},
column_links AS MATERIALIZED (
    SELECT l.*, CASE WHEN upstream THEN target_column_id ELSE source_column_id END AS near,
                CASE WHEN upstream THEN source_column_id ELSE target_column_id END AS far
    FROM links l JOIN args ON true
),
{{ include functions/breadth_first out=reached_columns over=column_links key=column_id }},
found AS MATERIALIZED (
    SELECT steps, edge_id, source_id, target_id FROM reached_edges WHERE NOT is_column AND source_id <> target_id
    UNION ALL BY NAME
    SELECT r.steps + 1 AS steps, l.* FROM column_links l JOIN reached_columns r ON r.node = l.near
)
