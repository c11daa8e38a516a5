-- `every_link`: `recorded_links` and `unknown_links` (`is_possible` is NULL in the first kind), and the links
-- that a walk takes from each of `departures(column_id, path)` that has a path.
-- Such a walk has nodes of its own, which `field_nodes` lists: one for each field that it reaches, and one for each
-- whole column. So it follows fields wherever it goes, while a walk from a column sees only columns. Past a
-- junction it goes on as a walk of columns. A path is text, as in `.user.email`, and empty for the whole column.
whole_links AS MATERIALIZED (FROM recorded_links UNION ALL BY NAME FROM unknown_links),
field_departures AS (SELECT column_id, path FROM departures WHERE path <> ''),
-- A link's field flows stand in for it, if it has any.
field_flows AS MATERIALIZED (
    SELECT * REPLACE (any_value(expression) OVER link AS expression), row_number() OVER () AS flow,
           source_column_id IS NOT NULL AND target_column_id IS NOT NULL AS is_direct
    FROM (
        SELECT *, {{ include functions/ends source=from_node target=to_node }},
               CASE WHEN upstream THEN target_path ELSE source_path END AS near_path,
               CASE WHEN upstream THEN source_path ELSE target_path END AS far_path
        FROM (
            SELECT *, '' AS source_path, '' AS target_path, CASE WHEN subtype = 'IDENTITY' THEN 'COPY' END AS use, false AS is_field
            FROM whole_links
            UNION ALL BY NAME
            SELECT edge_id, source_id, target_id, f.source_id AS from_node, coalesce(f.target_id, edge_id) AS to_node,
                   CASE WHEN f.target_id IS NULL THEN 0.5 ELSE 1 END::DOUBLE AS length, f.source_id AS source_column_id,
                   f.target_id AS target_column_id, f.subtype, f.masking, f.source_path, f.target_path, f.use, true AS is_field
            FROM (SELECT edge_id, source_id, target_id, unnest(field_flows) AS f FROM edge_facts)
        ) JOIN (SELECT DISTINCT upstream FROM args JOIN field_departures ON true) ON true
    )
    WINDOW link AS (PARTITION BY edge_id, from_node, to_node, subtype)
    QUALIFY is_field = bool_or(is_field) OVER link AND (from_node = to_node OR NOT bool_and(is_field) OVER link)
),
-- A flow concerns a field if one lies within the other. A copy takes the rest of the field's path along.
-- Paths end after 8 keys, since they could grow without end in a cycle: a field then stands for all within it.
field_steps(column_id, path, from_path, flow) AS (
    SELECT column_id, path, NULL::VARCHAR, NULL::BIGINT FROM field_departures
    UNION
    SELECT CASE WHEN f.is_direct THEN f.far END, regexp_extract(
               f.far_path || CASE WHEN f.use = 'COPY' THEN s.path[length(f.near_path) + 1:] ELSE '' END,
               '^(?:\.(?:"[^"]*")+|\.[^."]+){0,8}'
           ), s.path, f.flow
    FROM field_steps s JOIN field_flows f ON f.near = s.column_id
    WHERE f.use IS DISTINCT FROM 'NONE' AND (
        starts_with(lower(f.near_path) || '.', lower(s.path) || '.')
        OR starts_with(lower(s.path), lower(f.near_path) || '.') AND f.use IS DISTINCT FROM 'LENGTH'
    )
),
field_nodes AS (SELECT DISTINCT {{ include functions/field_node column=column_id path=path }} AS node, column_id, path FROM field_steps),
every_link AS (
    FROM whole_links
    UNION ALL BY NAME
    SELECT edge_id, source_id, target_id, length, source_column_id, target_column_id, subtype, masking, expression, is_possible,
           CASE WHEN upstream THEN far_node ELSE near_node END AS from_node,
           CASE WHEN upstream THEN near_node ELSE far_node END AS to_node,
           CASE WHEN upstream THEN path ELSE shown_path END AS source_path,
           CASE WHEN upstream THEN shown_path ELSE path END AS target_path
    FROM (
        SELECT f.*, s.path, {{ include functions/field_node column=f.near path=s.from_path }} AS near_node,
               CASE WHEN f.is_direct THEN {{ include functions/field_node column=f.far path=s.path }} ELSE f.far END AS far_node,
               CASE WHEN length(f.near_path) > length(s.from_path) THEN f.near_path ELSE s.from_path END AS shown_path
        FROM field_steps s JOIN field_flows f ON f.flow = s.flow
    )
    WHERE near_node <> far_node
)
