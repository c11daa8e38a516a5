-- Every object, column and recorded reader downstream, once: whether its values change or only its rows do,
-- and by which path.
(name, distance := NULL, history := NULL) AS TABLE
WITH args AS MATERIALIZED (
    SELECT name::VARCHAR AS asked, ['TABLE', 'VIEW', 'STAGE', 'COLUMN', 'FIELD'] AS domains, false AS upstream,
           CASE WHEN distance IS NULL THEN 1e9 ELSE try_cast(distance AS DOUBLE) END AS max_steps,
           true AS with_steering, NULL::BIGINT AS moment_us
)
{{ deferred }}
WITH RECURSIVE
{{ include functions/graph }},
{{ include functions/asked_columns }},
departures AS MATERIALIZED (
    SELECT 0 AS walker, * FROM asked_columns
    UNION ALL
    SELECT 0, object_id, object_id, NULL, true, '' FROM start WHERE NOT is_column
),
{{ include functions/routes graded=impact_grades }},
affected AS MATERIALIZED (
    SELECT r.* FROM routes r JOIN start s ON true WHERE r.steps > 0 AND (s.is_column OR r.object_id <> s.object_id)
),
readers AS (
    SELECT r.steps + 1 AS steps, 'QUERY', u.reader, NULL, greatest(r.grade, u.grade) AS worst,
           r.path || [u.reader],
           list_sort(list_concat(r.gaps, list_transform(u.gap_codes, lambda code: code || ': ' || u.reader))),
           'ACTIVE', u.reader_id
    FROM (
        WITH {{ include functions/uses }}
        SELECT coalesce(column_id, object_id) AS place, steers::INTEGER AS grade, reader, reader_id, gap_codes FROM uses
        UNION ALL
        -- A query that was not traced in full may use any column of what it reads.
        SELECT r.column_id, 2, reader, reader_id, gap_codes FROM uses u JOIN routes r ON r.object_id = u.object_id
        WHERE u.column_id IS NULL AND len(gap_codes) > 0
    ) u
    JOIN routes r ON r.column_id = u.place
    JOIN args ON r.steps < max_steps
    QUALIFY row_number() OVER (PARTITION BY u.reader_id ORDER BY worst, r.steps, r.column_name IS NULL, r.label) = 1
),
hits AS (
    SELECT steps, object_domain, object_name, column_name, grade, path, gaps, status, object_id
    FROM affected WHERE column_name IS NOT NULL
    UNION ALL
    SELECT steps, object_domain, object_name, NULL, grade, object_path, gaps, object_status, object_id
    FROM affected
    QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY grade, steps, len(gaps) DESC, label) = 1
    UNION ALL
    SELECT * FROM readers
)
SELECT * FROM (
    SELECT steps::INTEGER AS distance, object_domain, object_name, column_name,
           ['VALUES', 'ROWS', 'UNKNOWN'][grade + 1] AS effect, path, gaps, status, object_id
    FROM hits
    UNION ALL
    SELECT x::INTEGER, x, x, x, x, x::VARCHAR[], x::VARCHAR[], x, x::UUID {{ include functions/refusal }}
)
ORDER BY 1, 3, 4 NULLS FIRST
