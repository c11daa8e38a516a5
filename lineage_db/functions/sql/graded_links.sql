-- `links`, each with a grade, as the fragment `{{ graded }}` makes them from `every_link`.
{{ include functions/recorded_links }},
gaps AS MATERIALIZED (
    -- These codes stand for a further source, or for one that is gone: what comes from the known ones is traced in full.
    SELECT object_id, column_id, code, code NOT IN ('IN_MEMORY_SOURCE', 'UNKNOWN_PATH', 'UNKNOWN_ORIGIN', 'BROKEN_VIEW') AS hides_flows
    FROM {{ table lineage_gap_records }}
    UNION ALL
    SELECT target_id, NULL, 'NO_COLUMN_LINEAGE', true FROM edge_facts e
    GROUP BY source_id, target_id HAVING bool_and({{ include functions/is_unmapped }})
),
{{ include functions/unknown_links gaps=gaps hides=g.hides_flows }},
{{ include functions/field_links }},
links AS ({{ include functions/{{ graded }} }})
