-- How today's objects, columns, edges and logic differ from those of a moment. What came and went
-- since, and a rebuild that gave the same again, are no change.
(since, history := NULL) AS TABLE
WITH args AS MATERIALIZED (SELECT epoch_us(since::TIMESTAMPTZ) AS since_us)
{{ deferred }}
WITH
{{ include resolve/objects }},
checks AS (
    SELECT CASE
        WHEN since_us IS NULL THEN error('since must be a date or a time')
        WHEN since_us < vacuumed_us THEN error(
            'what changed before ' || strftime(make_timestamp(vacuumed_us), '%Y-%m-%dT%H:%M:%S.%fZ') || ' was vacuumed'
        )
        ELSE true END AS ok
    FROM args
    JOIN (SELECT any_value(value)::BIGINT AS vacuumed_us FROM {{ table lineage_meta }} WHERE setting = 'vacuumed_us') ON true
),
-- Of each thing: whether it was there then, whether it is now, and when it last came or went.
nodes AS MATERIALIZED (
    SELECT o.object_id, {{ include resolve/display o=o }} AS object_name, n.object_name AS own_name,
           {{ include functions/held periods=n.names }}.name AS old_name, old_name IS NOT NULL AS was,
           o.status <> 'DROPPED' AS stays, coalesce(o.dropped_us, n.names[-1].began_us) AS moved_us
    FROM objects o JOIN {{ table lineage_nodes }} n ON n.record_key = o.object_id JOIN args ON true
),
fields AS MATERIALIZED (
    SELECT n.object_id, f.c.column_id, f.c.name AS column_name, n.was AND n.stays AS object_lasts,
           {{ include functions/held periods=f.c.names }}.name AS old_column_name,
           n.was AND old_column_name IS NOT NULL AS was, n.stays AND f.c.position IS NOT NULL AS stays,
           greatest(
               coalesce(f.c.names[-1].ended_us, f.c.names[-1].began_us), CASE WHEN NOT object_lasts THEN n.moved_us END
           ) AS moved_us,
           -- A table's columns get their ids when it first has lineage, which may be long after they were made.
           f.c.names[1].began_us = f.first_us AS is_original
    FROM (
        SELECT record_key, unnest(columns) AS c,
               list_aggregate(list_transform(columns, lambda k: k.names[1].began_us), 'min') AS first_us
        FROM {{ table lineage_nodes }}
    ) f
    JOIN nodes n ON n.object_id = f.record_key JOIN args ON true
),
edges AS MATERIALIZED (
    SELECT e.record_key AS edge_id, s.object_id AS source_id, t.object_id AS target_id,
           s.was AND t.was AND {{ include functions/held periods=e.periods }} IS NOT NULL AS was,
           s.stays AND t.stays AND e.ended_us IS NULL AS stays,
           greatest(
               coalesce(e.ended_us, e.periods[-1].began_us),
               CASE WHEN NOT s.stays THEN s.moved_us END, CASE WHEN NOT t.stays THEN t.moved_us END
           ) AS moved_us
    FROM {{ table lineage_unresolved }} e
    JOIN nodes s ON s.object_id = e.source_lineage_key
    JOIN nodes t ON t.object_id = e.target_lineage_key
    JOIN args ON true
),
reshaped AS MATERIALIZED (SELECT DISTINCT object_id FROM fields WHERE was <> stays),
unsettled AS MATERIALIZED (
    SELECT * FROM edges
    WHERE target_id IN (SELECT target_id FROM edges WHERE was <> stays UNION SELECT object_id FROM reshaped)
       OR source_id IN (SELECT object_id FROM reshaped)
),
links AS (
    SELECT source_id, target_id, NULL AS source_column_id, NULL AS target_column_id, was, stays, moved_us
    FROM unsettled WHERE source_id <> target_id
    UNION ALL
    SELECT l.source_id, l.target_id, s.column_id, t.column_id, l.was AND s.was AND t.was, l.stays AND s.stays AND t.stays,
           greatest(l.moved_us, CASE WHEN NOT s.stays THEN s.moved_us END, CASE WHEN NOT t.stays THEN t.moved_us END)
    FROM (
        SELECT u.*, unnest(e.column_flows) AS flow
        FROM {{ table lineage_unresolved }} e JOIN unsettled u ON u.edge_id = e.record_key
    ) l
    JOIN fields s ON s.column_id = l.flow.source_id
    JOIN fields t ON t.column_id = l.flow.target_id
),
{{ include functions/logic_changes }},
changes AS (
    SELECT moved_us, 'OBJECT' AS kind, CASE WHEN NOT stays THEN 'REMOVED' WHEN was THEN 'RENAMED' ELSE 'ADDED' END AS change,
           object_id, CASE WHEN was AND stays THEN old_name END AS previous_name
    FROM nodes WHERE was <> stays OR was AND old_name <> own_name
    UNION ALL BY NAME
    SELECT moved_us, 'COLUMN' AS kind,
           CASE WHEN NOT stays THEN 'REMOVED' WHEN was THEN 'RENAMED'
                WHEN is_original AND object_lasts THEN 'FIRST_SEEN' ELSE 'ADDED' END AS change,
           object_id, column_id, CASE WHEN was AND stays THEN old_column_name END AS previous_name
    FROM fields WHERE was <> stays OR was AND old_column_name <> column_name COLLATE C
    UNION ALL BY NAME
    SELECT coalesce(min(moved_us) FILTER (stays), max(moved_us)) AS moved_us,
           CASE WHEN target_column_id IS NULL THEN 'EDGE' ELSE 'COLUMN_EDGE' END AS kind,
           CASE WHEN bool_or(stays) THEN 'ADDED' ELSE 'REMOVED' END AS change,
           target_id AS object_id, target_column_id AS column_id, source_id, source_column_id
    FROM links
    GROUP BY source_id, target_id, source_column_id, target_column_id
    HAVING bool_or(was) <> bool_or(stays)
    UNION ALL BY NAME
    SELECT l.moved_us, CASE WHEN l.column_id IS NULL THEN 'OBJECT' ELSE 'COLUMN' END AS kind, 'CHANGED' AS change,
           l.object_id, l.column_id
    FROM logic_changes l JOIN nodes n ON n.object_id = l.object_id LEFT JOIN fields f ON f.column_id = l.column_id
    WHERE coalesce(f.was AND f.stays, n.was AND n.stays)
)
SELECT * FROM (
    SELECT make_timestamptz(c.moved_us) AS changed_at, c.change, c.kind, t.object_name, tc.column_name,
           s.object_name AS source_object_name, sc.column_name AS source_column_name, c.previous_name,
           coalesce(g.gaps, []) AS gaps, c.object_id
    FROM changes c
    JOIN nodes t ON t.object_id = c.object_id
    LEFT JOIN fields tc ON tc.column_id = c.column_id
    LEFT JOIN nodes s ON s.object_id = c.source_id
    LEFT JOIN fields sc ON sc.column_id = c.source_column_id
    LEFT JOIN ({{ include functions/gap_list }}) g ON g.object_id = c.object_id
    UNION ALL
    SELECT x::TIMESTAMPTZ, x, x, x, x, x, x, x, x::VARCHAR[], x::UUID {{ include functions/refusal }}
)
ORDER BY 1, 4, 5 NULLS FIRST, 6 NULLS FIRST, 7
