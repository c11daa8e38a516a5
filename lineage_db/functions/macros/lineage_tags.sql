-- Every column that tagged values reach. `masked` is true only if they are masked on every path, and NULL
-- where a gap hides whether they get there. The path is the shortest of those that mask least.
(tag := NULL, history := NULL) AS TABLE
WITH args AS MATERIALIZED (
    SELECT tag::VARCHAR AS asked, false AS upstream, 1e9 AS max_steps, false AS with_steering,
           NULL::BIGINT AS moment_us
)
{{ deferred }}
WITH RECURSIVE
{{ include functions/graph }},
tagged AS MATERIALIZED (
    SELECT * FROM (
        SELECT record_key AS object_id, columns, unnest(annotations) AS note FROM {{ table lineage_nodes }}
        WHERE len(annotations) > 0 AND NOT transient
    )
    WHERE note.kind = 'TAG'
),
departures AS MATERIALIZED (
    SELECT d.* FROM (
        SELECT note.value COLLATE C AS walker, object_id, c.column_id, c.name AS column_name,
               c.position IS NOT NULL AS present, {{ include functions/path_text keys=note.path }} AS path
        FROM (SELECT object_id, note, unnest(columns) AS c FROM tagged)
        WHERE coalesce(note.column_id, c.column_id) = c.column_id
        UNION
        SELECT note.value, object_id, object_id, NULL, true, '' FROM tagged WHERE len(columns) = 0
    ) d JOIN args a ON d.walker = coalesce(a.asked, d.walker)
),
checks AS (
    SELECT CASE WHEN asked IS NULL OR EXISTS (FROM departures) THEN true
                ELSE error('nothing has the tag "' || asked || '"') END AS ok
    FROM args
),
{{ include functions/routes graded=tag_grades }}
SELECT * FROM (
    SELECT walker AS tag, steps::INTEGER AS distance, object_domain, object_name, column_name,
           [false, NULL, true][grade + 1] AS masked, path, gaps, status, object_id
    FROM routes
    WHERE steps > 0 OR status <> 'DROPPED'
    QUALIFY column_name IS NOT NULL OR count(column_name) OVER (PARTITION BY walker, object_id) = 0
    UNION ALL
    SELECT x, x::INTEGER, x, x, x, x::BOOLEAN, x::VARCHAR[], x::VARCHAR[], x, x::UUID {{ include functions/refusal }}
)
ORDER BY 1, 2, 4, 5
