-- The columns that recorded SELECTs use. A row with no column counts the SELECTs of the whole object.
(history := NULL) AS TABLE
{{ deferred }}
WITH
{{ include resolve/objects }},
{{ include functions/uses }},
{{ include functions/check_reads }},
totals AS MATERIALIZED (
    SELECT object_id, column_id, sum(read_count)::BIGINT AS read_count, max(last_us) AS last_us,
           list_sort(list(DISTINCT reader)) AS readers, list_distinct(flatten(list(gap_codes))) AS gap_codes
    FROM (SELECT DISTINCT * EXCLUDE (steers) FROM uses WHERE read_count > 0)
    GROUP BY object_id, column_id
)
SELECT * FROM (
    SELECT o.object_domain, o.object_name, c.column_name, t.read_count, make_timestamptz(t.last_us) AS last_read_at,
           t.readers, list_sort(list_transform(t.gap_codes, lambda code: code || ': ' || o.object_name)) AS gaps,
           o.object_id
    FROM totals t
    JOIN (
        SELECT object_id, object_domain, {{ include resolve/display o=k }} AS object_name
        FROM objects k WHERE status <> 'DROPPED'
    ) o ON o.object_id = t.object_id
    LEFT JOIN ({{ include resolve/columns of=totals }}) c ON c.column_id = t.column_id
    WHERE t.column_id IS NULL OR c.present
    UNION ALL
    SELECT x, x, x, x::BIGINT, x::TIMESTAMPTZ, x::VARCHAR[], x::VARCHAR[], x::UUID {{ include functions/refusal }}
)
ORDER BY 2, 3 NULLS FIRST
