-- `usable`: every edge that holds at `args.moment_us`, but for those into dropped objects from which
-- nothing live descends.
holding AS MATERIALIZED (
    SELECT e.record_key AS edge_id, s.object_id AS source_id, t.object_id AS target_id,
           s.status = 'DROPPED' AS source_dropped, t.status = 'DROPPED' AS target_dropped
    FROM {{ table lineage_unresolved }} e
    JOIN args a ON true
    JOIN objects_then s ON s.object_id = e.source_lineage_key
    JOIN objects_then t ON t.object_id = e.target_lineage_key
    WHERE CASE WHEN a.moment_us IS NULL THEN e.ended_us IS NULL ELSE len(list_filter(
        e.periods, lambda p: p.began_us <= a.moment_us AND coalesce(p.ended_us > a.moment_us, true)
    )) > 0 END
),
remembered(object_id) AS (
    SELECT source_id FROM holding WHERE source_dropped AND NOT target_dropped
    UNION
    SELECT h.source_id FROM remembered r JOIN holding h ON h.target_id = r.object_id WHERE h.source_dropped
),
usable AS (
    SELECT edge_id, source_id, target_id, true AS has_columns FROM holding
    WHERE NOT target_dropped OR target_id IN (SELECT object_id FROM remembered)
)
