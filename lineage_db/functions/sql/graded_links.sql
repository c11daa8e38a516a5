-- `links`, each with a grade, as the fragment `{{ graded }}` makes them from:
--   `traced_links`, which are recorded;
--   `hidden_links`, which a gap may hide: from all that a source has to all that the gap covers.
-- In place of a column, an object's own id stands for its rows.
traced_links AS MATERIALIZED (
    WITH {{ include functions/all_links }}
    SELECT source_column_id, target_column_id, masking, expression,
           coalesce(subtype IN ('JOIN', 'FILTER', 'GROUP_BY', 'SORT'), false) AS steers
    FROM links
),
edge_facts AS MATERIALIZED (
    SELECT r.source_id, r.target_id, e.steering_columns, e.written_columns,
           e.query_kind = 'UPDATE' AND len(e.written_columns) > 0 AS keeps_rows,
           {{ include functions/is_unmapped }} AS is_unmapped
    FROM {{ table lineage_unresolved }} e JOIN mapped_edges r ON r.edge_id = e.record_key
),
gaps AS MATERIALIZED (
    SELECT object_id, column_id, code FROM {{ table lineage_gap_records }}
    UNION
    SELECT target_id, NULL, 'NO_COLUMN_LINEAGE' FROM edge_facts GROUP BY source_id, target_id HAVING bool_and(is_unmapped)
),
parts AS MATERIALIZED (
    SELECT object_id, column_id AS part, present FROM reached_names
    UNION ALL
    SELECT DISTINCT object_id, object_id, true FROM mapped_objects
),
hidden_links AS (
    SELECT s.part AS source_column_id, t.part AS target_column_id
    FROM (
        SELECT DISTINCT e.source_id, e.target_id, g.column_id
        FROM edge_facts e JOIN gaps g ON g.object_id = e.target_id
        -- These stand for a further source: what comes from the known ones is traced in full.
        WHERE g.code NOT IN ('IN_MEMORY_SOURCE', 'UNKNOWN_PATH') AND e.source_id <> e.target_id
    ) h
    JOIN parts s ON s.object_id = h.source_id
    JOIN parts t ON t.object_id = h.target_id AND t.present AND t.part = coalesce(h.column_id, t.part)
),
links AS ({{ include functions/{{ graded }} }})
