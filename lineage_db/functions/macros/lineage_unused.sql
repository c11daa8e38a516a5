-- The columns of tables and views that no recorded SELECT uses, and that feed or steer nothing.
(history := NULL) AS TABLE
WITH args AS MATERIALIZED (SELECT NULL::BIGINT AS moment_us)
{{ deferred }}
WITH RECURSIVE
{{ include functions/graph }},
{{ include functions/uses }},
{{ include functions/check_reads }},
used_ids AS MATERIALIZED (
    SELECT object_id, column_id FROM uses
    UNION
    SELECT u.source_id, unnest(list_concat(
        map_keys(e.source_to_target_columns), list_transform(e.steering_columns, lambda s: s.column_id)
    ))
    FROM usable u JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
),
used AS (
    SELECT c.object_id, c.column_name
    FROM ({{ include resolve/columns of=used_ids }}) c
    WHERE c.present AND c.column_id IN (SELECT column_id FROM used_ids)
),
-- A gap in what reads an object may hide the use of any of its columns.
doubts AS (
    SELECT object_id, list(DISTINCT gap) AS gaps
    FROM (
        SELECT u.source_id AS object_id, unnest(g.gaps) AS gap
        FROM usable u JOIN ({{ include functions/gap_list }}) g ON g.object_id = u.target_id
        UNION ALL
        SELECT u.source_id, 'NO_COLUMN_LINEAGE: ' || {{ include resolve/display o=t }}
        FROM usable u
        JOIN {{ table lineage_unresolved }} e ON e.record_key = u.edge_id
        JOIN objects t ON t.object_id = u.target_id
        WHERE {{ include functions/is_unmapped }}
        UNION ALL
        SELECT object_id, unnest(gap_codes) || ': ' || reader FROM uses WHERE column_id IS NULL
    )
    GROUP BY object_id
),
-- A query of which even the tables are in doubt may have used anything.
general AS (
    SELECT min(first_us) FILTER (read_count > 0) AS since_us,
           list_distinct(flatten(
               list(list_transform(gap_codes, lambda code: code || ': a recorded query'))
               FILTER (len(sources) = 0 OR list_has_any(gap_codes, ['IN_MEMORY_SOURCE', 'UNKNOWN_RELATION']))
           )) AS gaps
    FROM {{ table lineage_read_records }}
)
SELECT * FROM (
    SELECT o.object_domain, {{ include resolve/display o=o }} AS object_name, d.column_name,
           make_timestamptz(g.since_us) AS watched_since, list_sort(list_concat(b.gaps, g.gaps)) AS gaps, o.object_id
    FROM duckdb_columns() d
    JOIN objects o ON o.status = 'ACTIVE' AND o.binding <> 'NAME' AND o.catalog_name = d.database_name
                  AND o.schema_path[-1] = d.schema_name AND o.bare_name = d.table_name
    JOIN general g ON true
    LEFT JOIN used u ON u.object_id = o.object_id AND {{ include resolve/names_column stored=u.column_name real=d.column_name }}
    LEFT JOIN doubts b ON b.object_id = o.object_id
    WHERE u.object_id IS NULL
    UNION ALL
    SELECT x, x, x, x::TIMESTAMPTZ, x::VARCHAR[], x::UUID {{ include functions/refusal }}
)
ORDER BY 2, 3
