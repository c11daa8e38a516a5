-- All that is known: any depth, steering columns, earlier builds, dropped objects, reported lineage.
(name, direction, distance := NULL, indirect := true, as_of := NULL, history := NULL) AS TABLE
WITH args AS MATERIALIZED (
    SELECT name::VARCHAR AS asked,
           ['TABLE', 'VIEW', 'STAGE', 'COLUMN', 'FIELD'] AS domains,
           CASE upper(direction::VARCHAR) WHEN 'UPSTREAM' THEN true WHEN 'DOWNSTREAM' THEN false END AS upstream,
           CASE WHEN distance IS NULL THEN 1e9 ELSE try_cast(distance AS DOUBLE) END AS max_steps,
           coalesce(indirect::BOOLEAN, true) AS with_steering,
           epoch_us(as_of::TIMESTAMPTZ) AS moment_us
)
{{ deferred }}
WITH RECURSIVE
{{ include functions/trace }}
SELECT * FROM (
    SELECT * EXCLUDE (source_column_id, target_column_id, query_id) RENAME (steps AS distance) FROM traced
    UNION ALL
    SELECT x::INTEGER, x, x, x, x, x, x, x, x::JSON, x, x::UUID, x::UUID, x, x, x, x, x::BOOLEAN, x, x, x::DOUBLE
    {{ include functions/refusal }}
)
ORDER BY 1, 6, 7, 3, 4, 16
