-- `traced`: all that is known around `args.asked`, one row per source, target, type and subtype; and
-- `checks`, for `refusal`. It reads `args` (asked, domains, upstream, max_steps, with_steering, moment_us).
{{ include resolve/objects }},
{{ include resolve/objects_then }},
{{ include resolve/named objects=objects_then columns=columns_then }},
checks AS (
    SELECT CASE
        {{ include functions/check_direction }}
        {{ include functions/check_distance }}
        WHEN moment_us < vacuumed_us THEN error(
            'the history before ' || strftime(make_timestamp(vacuumed_us), '%Y-%m-%dT%H:%M:%S.%fZ') || ' was vacuumed'
        )
        {{ include functions/check_name what=kinds }}
        ELSE true END AS ok
    FROM resolved
    JOIN (
        SELECT any_value(value)::BIGINT AS vacuumed_us, 'table, view, file, dataset or column' AS kinds
        FROM {{ table lineage_meta }} WHERE setting = 'vacuumed_us'
    ) ON true
),
{{ include resolve/known_edges }},
{{ include functions/surroundings columns=columns_then }},
{{ include functions/recorded_links }},
stored_gaps AS (SELECT object_id, column_id FROM {{ table lineage_gap_records }}),
{{ include functions/unknown_links gaps=stored_gaps hides=false }},
{{ include functions/asked_path }},
departures AS (
    SELECT column_id, path, CASE WHEN path <> '' THEN {{ include functions/field_node column=column_id path=path }}
                                 WHEN is_column THEN column_id ELSE object_id END AS node
    FROM asked_path
),
{{ include functions/field_links }},
links AS MATERIALIZED (
    SELECT l.*, {{ include functions/ends source=from_node target=to_node }}
    FROM (
        FROM every_link
        UNION ALL BY NAME
        SELECT edge_id, source_id, target_id, source_id AS from_node, target_id AS to_node, 1 AS length
        FROM reached_edges WHERE NOT is_column AND source_id <> target_id
    ) l JOIN args ON true
),
{{ include functions/breadth_first start=departures key=node over=links out=reached }},
-- Materialized, or DuckDB would join all halves to each other first.
walked AS MATERIALIZED (SELECT r.steps + 1 AS steps, l.* FROM reached r JOIN links l ON l.near = r.node WHERE r.steps = floor(r.steps)),
-- The two halves of a steering link are joined here, where only those that were walked are left. A possible
-- edge has no columns, so its first half says all.
found AS (
    SELECT l.steps, l.edge_id, l.source_id, l.target_id,
           coalesce(l.source_column_id, x.source_column_id) AS source_column_id,
           coalesce(l.target_column_id, x.target_column_id) AS target_column_id,
           coalesce(l.subtype, x.subtype) AS subtype, l.masking, l.expression,
           nullif(l.source_path, '') AS source_path, nullif(l.target_path, '') AS target_path
    FROM walked l LEFT JOIN links x ON x.near = l.far AND x.near = x.edge_id
    WHERE l.length = 1 OR l.is_possible AND l.source_id <> l.target_id
       OR coalesce(l.source_column_id, l.target_column_id) <> coalesce(x.source_column_id, x.target_column_id)
),
{{ include functions/traced edges=edges_then }}
