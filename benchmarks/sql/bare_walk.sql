WITH RECURSIVE walk(distance, source, source_column, target, target_column) AS (
    SELECT 0, 'large.main.t9_0', 'c0', NULL::VARCHAR, NULL::VARCHAR
    UNION
    SELECT w.distance + 1, r.source, unnest(r.sources[w.source_column]), w.source, w.source_column
    FROM walk w JOIN resolved r ON r.target = w.source
    WHERE w.distance < 5
)
SELECT min(distance), source, source_column, target, target_column FROM walk WHERE distance > 0 GROUP BY ALL
