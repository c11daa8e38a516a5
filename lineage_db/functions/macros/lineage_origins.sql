-- Where the values of a column, or of each column of an object, begin. A column with a gap is listed too,
-- since some of its values may begin there.
(name, history := NULL) AS TABLE
WITH args AS MATERIALIZED (
    SELECT name::VARCHAR AS asked, ['TABLE', 'VIEW', 'STAGE', 'COLUMN', 'FIELD'] AS domains, true AS upstream,
           1e9 AS max_steps, false AS with_steering, NULL::BIGINT AS moment_us
)
{{ deferred }}
WITH RECURSIVE
{{ include functions/graph }},
{{ include functions/asked_columns }},
departures AS MATERIALIZED (
    SELECT {{ include functions/field_name column=c.column_name path=nullif(c.path,'') }} COLLATE C AS walker, c.*
    FROM asked_columns c JOIN start s ON c.present OR s.is_column
),
{{ include functions/routes graded=origin_grades }},
roots AS MATERIALIZED (SELECT place FROM places WHERE place NOT IN (SELECT near FROM column_links)),
rooted(place) AS (
    SELECT place FROM roots
    UNION
    SELECT l.near FROM rooted r JOIN column_links l ON l.far = r.place
),
-- Columns that only feed each other have no root. The last that the walk met stands for them.
circling AS (
    SELECT r.walker, r.place
    FROM routes r JOIN column_links l ON l.near = r.place JOIN routes f ON f.place = l.far AND f.walker = r.walker
    WHERE r.place NOT IN (SELECT place FROM rooted)
    GROUP BY r.walker, r.place
    HAVING bool_and(f.steps <= r.steps)
)
SELECT * FROM (
    SELECT r.walker AS target_column_name, steps::INTEGER AS distance, object_domain, object_name, column_name,
           path[:-:-1] AS path, expressions[:-:-1] AS expressions, gaps, status, object_id
    FROM routes r LEFT JOIN circling c ON c.walker = r.walker AND c.place = r.place
    WHERE has_gap OR c.place IS NOT NULL OR r.place IN (SELECT place FROM roots)
    UNION ALL
    SELECT x, x::INTEGER, x, x, x, x::VARCHAR[], x::VARCHAR[], x::VARCHAR[], x, x::UUID {{ include functions/refusal }}
)
ORDER BY 1, 2, 4, 5
