-- The part of the graph that a walk from `{{ start }}` in the direction `args.upstream` can get to. Objects are
-- walked first, so that only the column mappings of the edges reached are read.
--   `reached_edges`: those of `usable`;
--   `mapped_edges`: the same if the walk is over columns (`{{ start }}.is_column`), and otherwise none;
--   `reached_names`: the columns of the objects at their ends.
object_links AS MATERIALIZED (
    SELECT edge_id, source_id, target_id, max_steps, {{ include functions/ends source=source_id target=target_id }}
    FROM usable JOIN args ON true
),
{{ include functions/reach out=reached_objects over=object_links key=object_id }},
reached_edges AS (
    SELECT edge_id, source_id, target_id, is_column
    FROM object_links JOIN (SELECT bool_or(is_column) AS is_column FROM {{ start }}) ON true
    WHERE near IN (SELECT node FROM reached_objects JOIN args ON steps < max_steps)
),
mapped_edges AS MATERIALIZED (FROM reached_edges WHERE is_column),
mapped_objects AS MATERIALIZED (SELECT DISTINCT unnest([source_id, target_id]) AS object_id FROM mapped_edges),
reached_names AS MATERIALIZED ({{ include resolve/{{ columns }} of=mapped_objects }})
