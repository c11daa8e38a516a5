-- `start`: what `args.asked` names among `{{ objects }}`, as DuckDB would resolve it. No row if nothing.
-- It reads `args.domains`, in which COLUMN lets the last part be a column.
readings AS MATERIALIZED (
    SELECT *, list_transform(
        regexp_extract_all({{ include resolve/fold x=object_text }}, '"(?:[^"]|"")+"|[^."]+'),
        lambda part: {{ include resolve/unquote x=part }}
    ) AS parts, parts[:-2] AS qualifier
    FROM (
        SELECT is_column, domains, moment_us,
               CASE WHEN is_column THEN asked[:length(asked) - length(last_part) - 1] ELSE asked END AS object_text,
               {{ include resolve/unquote x=last_part }} AS column_text
        FROM (SELECT *, regexp_extract(asked, '\.("(?:[^"]|"")+"|[^."]+)$', 1) AS last_part FROM args)
        JOIN (VALUES (false), (true)) AS reading(is_column) ON true
        WHERE CASE WHEN is_column THEN list_contains(domains, 'COLUMN') AND last_part <> ''
                   ELSE domains <> ['COLUMN'] END
    )
),
namesakes AS (
    SELECT r.*, k.*, {{ include resolve/fold x=k.catalog_name }} AS catalog_key,
           list_transform(k.schema_path, lambda part: {{ include resolve/fold x=part }}) AS schema_keys,
           len(k.schema_path) = 1 AND in_search_path(k.catalog_name, k.schema_path[1]) AS on_path
    FROM readings r
    JOIN (
        SELECT object_id, object_domain, binding, catalog_name, schema_path, bare_name, status FROM {{ objects }}
        UNION ALL
        SELECT NULL, object_domain, 'LIVE', catalog_name, [schema_name], bare_name, 'ACTIVE' FROM live
    ) k ON k.binding = 'NAME' OR lower(k.bare_name) = lower(r.parts[-1]) OR k.object_id = try_cast(r.object_text AS UUID)
    WHERE r.is_column OR list_contains(r.domains, k.object_domain)
),
ranked AS (
    SELECT n.*, CASE
        WHEN object_id = try_cast(object_text AS UUID) THEN 0
        WHEN binding = 'NAME' THEN CASE
            WHEN bare_name = object_text THEN 2000
            WHEN object_domain <> 'STAGE' AND lower(bare_name) = lower(object_text) THEN 2001
            WHEN object_domain = 'STAGE' AND ends_with(bare_name, '/' || object_text) THEN 2002 END
        WHEN {{ include resolve/fold x=bare_name }} <> parts[-1] THEN NULL
        WHEN qualifier = list_prepend(catalog_key, schema_keys) THEN 1
        WHEN on_path AND qualifier IN ([], schema_keys, [catalog_key]) THEN CASE
            WHEN catalog_key = 'temp' THEN 2
            ELSE 2 + coalesce(
                list_position(search_path, catalog_key || '.' || schema_keys[1]),
                list_position(search_path, schema_keys[1]), 900
            ) END
        WHEN qualifier = schema_keys AND catalog_name = current_database() THEN 1000
        WHEN qualifier = [catalog_key] AND schema_keys IN (['main'], ['public']) THEN 1001
        WHEN catalog_name = home_alias AND (qualifier = schema_keys OR qualifier = [] AND schema_keys = ['main'])
            THEN 1002
        WHEN binding = 'CATALOG' AND qualifier[-1] = schema_keys[-1] AND len(qualifier) = 1 THEN 2003
    END AS closeness
    FROM namesakes n
    JOIN home ON true
    JOIN (SELECT string_split(lower(replace(current_setting('search_path'), '"', '')), ',') AS search_path) ON true
),
chosen AS MATERIALIZED (
    SELECT *, count(object_id) OVER (PARTITION BY is_column, closeness, status) > 1 AND closeness >= 2000 AS ambiguous
    FROM ranked
    WHERE closeness IS NOT NULL
    QUALIFY row_number() OVER (
        PARTITION BY is_column
        -- At an earlier moment, what the catalog has today is only a reason not to raise.
        ORDER BY moment_us IS NOT NULL AND object_id IS NULL, status <> 'ACTIVE', closeness, object_id NULLS LAST
    ) = 1
),
-- Joins rather than subqueries from here on: in a lateral call, DuckDB 1.5 cannot plan the subqueries.
recorded AS MATERIALIZED (
    SELECT chosen.*, c.column_id
    FROM chosen
    LEFT JOIN ({{ include resolve/{{ columns }} of=chosen }}) c
           ON c.object_id = chosen.object_id AND chosen.is_column
          AND {{ include resolve/fold x=c.column_name }} = {{ include resolve/fold x=column_text }}
    QUALIFY row_number() OVER (PARTITION BY is_column ORDER BY c.present DESC, c.retired) = 1
),
matches AS (
    SELECT object_id, is_column, ambiguous, column_id FROM recorded
    WHERE NOT is_column OR status <> 'ACTIVE' OR column_id IS NOT NULL
    UNION ALL
    -- Listing the catalog's columns is slow. DuckDB skips the larger side of a join when the smaller is
    -- empty, as it is when the history has the answer; the padding tells it which side is the larger.
    SELECT r.object_id, true, false, NULL
    FROM (
        SELECT database_name, schema_name, table_name, column_name FROM duckdb_columns()
        UNION ALL
        SELECT NULL, NULL, NULL, range::VARCHAR FROM range(100000)
    ) d
    JOIN (FROM recorded WHERE is_column AND column_id IS NULL) r
      ON d.database_name = r.catalog_name AND d.schema_name = r.schema_path[-1] AND d.table_name = r.bare_name
     AND {{ include resolve/fold x=d.column_name }} = {{ include resolve/fold x=r.column_text }}
),
-- Not QUALIFY: with no PARTITION BY, DuckDB 1.5.5 makes a row of NULLs out of no rows.
start AS MATERIALIZED (FROM matches ORDER BY is_column LIMIT 1)
