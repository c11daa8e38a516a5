-- `traced`: all that is known around `args.asked`, one row per source, target, type and subtype; and
-- `checks`, for `refusal`. It reads `args` (asked, domains, upstream, max_steps, with_steering, moment_us).
{{ include resolve/objects }},
{{ include resolve/objects_then }},
{{ include resolve/named objects=objects_then columns=columns_then }},
checks AS (
    SELECT CASE
        {{ include functions/check_direction }}
        WHEN NOT coalesce(max_steps >= 1 AND max_steps = floor(max_steps), false)
            THEN error('distance must be a whole number from 1 up, or NULL for no limit')
        WHEN moment_us < vacuumed_us THEN error(
            'the history before ' || strftime(make_timestamp(vacuumed_us), '%Y-%m-%dT%H:%M:%S.%fZ') || ' was vacuumed'
        )
        {{ include functions/check_name what=kinds }}
        ELSE true END AS ok
    FROM args
    JOIN (
        SELECT max(value)::BIGINT AS vacuumed_us, 'table, view, file, dataset or column' AS kinds
        FROM {{ table lineage_meta }} WHERE setting = 'vacuumed_us'
    ) ON true
),
{{ include resolve/known_edges }},
{{ include functions/walk columns=columns_then links=all_links }},
newest AS (
    SELECT f.* REPLACE (bool_and(f.masking) OVER pair AS masking),
           e.query_id, e.query_kind, e.query_text, e.lineage_kind, e.event_us, e.job_namespace, e.job_name,
           e.run_id, e.origin, e.confidence, e.source_build, bool_and(e.indirect) OVER pair AS only_steers
    FROM found f JOIN {{ table lineage_unresolved }} e ON e.record_key = f.edge_id
    WINDOW pair AS (PARTITION BY f.source_id, f.target_id, f.source_column_id, f.target_column_id, f.subtype)
    QUALIFY row_number() OVER (
        pair ORDER BY e.origin = 'observed' DESC, e.confidence DESC, e.event_us DESC, f.edge_id
    ) = 1
),
traced AS (
    SELECT n.steps::INTEGER AS steps,
           s.object_domain AS source_object_domain,
           {{ include resolve/display o=s }} AS source_object_name,
           sc.column_name AS source_column_name,
           t.object_domain AS target_object_domain,
           {{ include resolve/display o=t }} AS target_object_name,
           tc.column_name AS target_column_name,
           CASE WHEN t.status = 'ACTIVE' AND NOT tc.present THEN 'DROPPED' ELSE t.status END AS target_status,
           {{ include resolve/process e=n only_steers=n.only_steers text=n.query_text }} AS process,
           CASE WHEN s.status <> 'ACTIVE' THEN s.status
                WHEN n.source_build < s.build THEN 'REPLACED'
                WHEN NOT sc.present THEN 'DROPPED'
                ELSE 'ACTIVE' END AS source_status,
           n.source_id, n.target_id, s.namespace AS source_namespace, t.namespace AS target_namespace,
           CASE WHEN n.source_column_id IS NULL THEN CASE WHEN n.only_steers THEN 'INDIRECT' ELSE 'DIRECT' END
                WHEN n.subtype IN ('IDENTITY', 'TRANSFORMATION', 'AGGREGATION') THEN 'DIRECT'
                WHEN n.subtype IS NOT NULL THEN 'INDIRECT' END AS type,
           n.subtype, n.masking, n.expression, n.origin, n.confidence, n.source_column_id, n.target_column_id
    FROM newest n
    JOIN objects_then s ON s.object_id = n.source_id
    JOIN objects_then t ON t.object_id = n.target_id
    LEFT JOIN reached_names sc ON sc.column_id = n.source_column_id
    LEFT JOIN reached_names tc ON tc.column_id = n.target_column_id
)
