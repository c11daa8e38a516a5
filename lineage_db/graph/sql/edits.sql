-- What changed and when, as far back as `as_of` reaches, about the objects $1 (NULL for all): a row for each
-- thing, newest first. A rebuild that gave the same again is no change.
-- It gives those of the newest `limit` moments, and in the last column the number of all moments. With `recent`,
-- only the week up to `moment` counts, and what an object got up to its first sources is no change.
WITH
nodes AS MATERIALIZED (
    SELECT record_key AS object_id, object_name, names, columns FROM {{ table lineage_nodes }} WHERE NOT transient
),
wanted AS MATERIALIZED (FROM nodes WHERE $1::UUID[] IS NULL OR object_id IN (SELECT unnest($1::UUID[]))),
-- Objects and columns have periods of one shape. `p` is one, between `earlier` and `later`.
periods AS MATERIALIZED (
    SELECT object_id, column_id, is_original, names[i] AS p, CASE WHEN i > 1 THEN names[i - 1] END AS earlier, names[i + 1] AS later
    FROM (
        SELECT *, unnest(generate_series(1, len(names))) AS i
        FROM (
            SELECT object_id, NULL::UUID AS column_id, names, false AS is_original FROM wanted
            UNION ALL
            -- A table's columns get their ids when it first has lineage, which may be long after they were made.
            SELECT object_id, c.column_id, c.names, c.names[1].began_us = first_us
            FROM (SELECT object_id, unnest(columns) AS c, list_sort([k.names[1].began_us FOR k IN columns])[1] AS first_us FROM wanted)
        )
    )
),
namings AS (
    SELECT object_id, column_id, p.began_us AS at_us, CASE WHEN earlier.ended_us = p.began_us THEN earlier.name END AS before,
           p.name AS after
    FROM periods WHERE NOT p.resumed AND NOT (is_original AND earlier IS NULL)
    UNION ALL
    SELECT object_id, column_id, p.ended_us, p.name, NULL FROM periods
    WHERE p.ended_us IS NOT NULL AND NOT coalesce(later.resumed OR later.began_us = p.ended_us, false)
),
-- One more edge between two objects, or one fewer.
turns AS (
    SELECT source_id, target_id, at_us, sum(step) AS step
    FROM (
        SELECT source_id, target_id, unnest([periods[i].began_us, periods[i].ended_us]) AS at_us, unnest([1, -1]) AS step,
               unnest([periods[i].resumed, periods[i + 1].resumed]) AS resumed
        FROM (
            SELECT source_lineage_key AS source_id, target_lineage_key AS target_id, periods, unnest(generate_series(1, len(periods))) AS i
            FROM {{ table lineage_unresolved }}
            WHERE source_lineage_key <> target_lineage_key AND target_lineage_key IN (SELECT object_id FROM wanted)
        )
    )
    WHERE at_us IS NOT NULL AND resumed IS NOT true
    GROUP BY source_id, target_id, at_us
),
versions AS MATERIALIZED (FROM {{ table lineage_logic_versions }} WHERE object_id IN (SELECT object_id FROM wanted)),
edits AS MATERIALIZED (
    SELECT at_us, object_id, CASE WHEN column_id IS NOT NULL THEN coalesce(after, before) END AS column_name,
           CASE WHEN before IS NOT NULL AND after IS NOT NULL THEN 'NAME'
                WHEN column_id IS NULL THEN 'OBJECT' ELSE 'COLUMN' END AS what, before, after
    FROM namings WHERE before IS DISTINCT FROM after
    UNION ALL
    SELECT at_us, target_id, NULL, 'SOURCE', CASE WHEN step < 0 THEN shown END, CASE WHEN step > 0 THEN shown END
    FROM (SELECT *, sum(step) OVER (PARTITION BY source_id, target_id ORDER BY at_us) AS held FROM turns) t
    JOIN (
        SELECT record_key AS source_id, concat_ws('.', schema_path[-1], object_name) AS shown
        FROM {{ table lineage_nodes }} WHERE NOT transient
    ) USING (source_id)
    WHERE (held > 0) <> (held - step > 0)
    UNION ALL
    FROM (
        SELECT began_us, object_id, list_filter(w.columns, lambda k: k.column_id = c.column_id)[1].name,
               unnest(['EXPRESSION', 'TYPE']), unnest([c.old_expression, c.old_type]) AS before,
               unnest([c.expression, c.type]) AS after
        FROM (SELECT began_us, object_id, unnest(columns) AS c FROM versions) JOIN wanted w USING (object_id)
        WHERE c.change = 'CHANGED'
    )
    WHERE before <> after
    UNION ALL
    SELECT began_us, object_id, NULL, 'ROWS', coalesce(list_aggregate(old_conditions, 'string_agg', chr(10)), ''),
           coalesce(list_aggregate(conditions, 'string_agg', chr(10)), '')
    FROM versions WHERE old_conditions_hash IS NOT NULL
),
kept AS (
    SELECT e.*, n.object_name,
           before IS NULL AND (what = 'OBJECT' OR coalesce(at_us <= first_us, false)) AS is_creation
    FROM edits e JOIN nodes n USING (object_id)
    LEFT JOIN (SELECT target_id AS object_id, min(at_us) AS first_us FROM turns GROUP BY target_id) USING (object_id)
    WHERE at_us >= (SELECT coalesce(any_value(value)::BIGINT, 0) FROM {{ table lineage_meta }} WHERE setting = 'vacuumed_us')
    -- What comes or goes with its object is no news.
    QUALIFY what = 'OBJECT' OR NOT bool_or(what = 'OBJECT') OVER (PARTITION BY at_us, object_id)
),
clock AS (SELECT coalesce({{ moment }}::BIGINT, epoch_us(now())) AS now_us)
SELECT at_us, object_id::VARCHAR, object_name, column_name, what, before, after, count(DISTINCT at_us) OVER ()
FROM kept JOIN clock ON true
WHERE NOT {{ recent }} OR (
    at_us > now_us - 7 * 86400000000 AND coalesce(at_us <= {{ moment }}::BIGINT, true) AND NOT is_creation
)
QUALIFY dense_rank() OVER (ORDER BY at_us DESC) <= {{ limit }}
ORDER BY at_us DESC, object_name, object_id, column_name NULLS FIRST, what, before, after
