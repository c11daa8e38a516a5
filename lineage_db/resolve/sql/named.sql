-- What `args.asked` names among `{{ objects }}`, as DuckDB would resolve it.
--   `resolved`: one row, with the columns of `args`, and `is_found`;
--   `start`: that row if the name is found. It has no `object_id` or `column_id` if only the catalog knows it.
-- `args.domains` lists what may be named. With COLUMN the last part may be a column, and with FIELD more parts
-- may follow the column. `tail` has those parts, as they were typed.
readings AS MATERIALIZED (
    SELECT domains, moment_us, words[size + 1:] AS tail, len(parts) - size AS cut, keys[size] AS name_key, keys[:size - 1] AS qualifier,
           asked[:coalesce(-2 - length(list_aggregate(parts[size + 1:], 'string_agg', '.')), -1)] COLLATE C AS object_text,
           string_split({{ include resolve/fold x=replace(current_setting('search_path'),'"','') }}, ',') AS search_path
    FROM (
        -- `size` is how many parts name the object, and `cut` how many are left.
        SELECT *, list_transform(words, lambda word: {{ include resolve/fold x=word }}) AS keys,
               unnest(generate_series(1, len(parts))) AS size
        FROM (
            SELECT *, list_transform(parts, lambda part: {{ include resolve/unquote x=part }}) AS words
            FROM (SELECT asked, domains, moment_us, regexp_extract_all(asked, '"(?:[^"]|"")+"|[^."]+') AS parts FROM args)
        )
    )
    WHERE size = len(parts) OR list_contains(domains, CASE len(parts) - size WHEN 1 THEN 'COLUMN' ELSE 'FIELD' END)
),
-- The least rank wins. Its last four digits say how closely the name fits. Before that comes the fewest parts
-- cut off; then, at an earlier moment, what the history knows; then what exists. A recorded object comes before
-- its own row in the catalog, which has half a point more.
ranked AS (
    SELECT object_id, catalog_name, schema_path, bare_name, status, tail, cut * 100000 + CASE
        WHEN object_id IS NULL THEN CASE WHEN moment_us IS NULL THEN 0.5 ELSE 20000 END
        WHEN status = 'ACTIVE' THEN 0 ELSE 10000
    END + CASE
        WHEN cut = 0 AND NOT list_contains(domains, object_domain) THEN NULL
        WHEN object_id = try_cast(object_text AS UUID) THEN 0
        WHEN list_contains(aliases, object_text) THEN 2000
        WHEN binding = 'NAME' THEN CASE
            WHEN bare_name = object_text THEN 2000
            WHEN object_domain <> 'STAGE' THEN CASE WHEN lower(bare_name) = lower(object_text) THEN 2001 END
            WHEN bare_name = regexp_replace(object_text, '^(?:(s3)[an]|(g)c(s)|(az)ure)://', '\1\2\3\4://') THEN 2001
            WHEN ends_with(bare_name, '/' || object_text) THEN 2002 END
        WHEN path[-1] <> name_key THEN NULL
        WHEN qualifier = path[:-2] THEN 1
        WHEN len(path) = 3 AND in_search_path(catalog_name, schema_path[1]) AND qualifier IN ([], path[2:2], path[1:1])
            THEN CASE WHEN catalog_name = 'temp' THEN 2 ELSE 2 + coalesce(
                list_position(search_path, path[1] || '.' || path[2]), list_position(search_path, path[2]), 900
            ) END
        WHEN qualifier = path[2:-2] AND catalog_name IN (current_database(), home_alias)
            THEN CASE WHEN catalog_name = current_database() THEN 1000 ELSE 1002 END
        WHEN len(path) = 3 AND path[2] IN ('main', 'public') AND qualifier = path[1:1] THEN 1001
        WHEN len(path) = 3 AND path[2] = 'main' AND len(qualifier) = 0 AND catalog_name = home_alias THEN 1002
        WHEN binding = 'CATALOG' AND qualifier IN (path[-2:-2], path[1:1]) THEN 2003
    END AS rank
    FROM (
        SELECT *, list_transform(list_concat([catalog_name], schema_path, [bare_name]), lambda part: {{ include resolve/fold x=part }}) AS path
        FROM (
            SELECT object_id, object_domain, binding, catalog_name, schema_path, bare_name, status, aliases FROM {{ objects }}
            UNION ALL
            SELECT NULL, object_domain, 'LIVE', catalog_name, [schema_name], bare_name, 'ACTIVE', NULL FROM live
        )
    ) JOIN readings ON true JOIN home ON true
),
chosen AS MATERIALIZED (
    SELECT unnest(best), coalesce(ranks[1] = ranks[2] AND ranks[1] % 10000 >= 2000, false) AS ambiguous
    FROM (
        SELECT arg_min(struct_pack(object_id, catalog_name, schema_path, bare_name, status, tail), rank) AS best, min(rank, 2) AS ranks
        FROM ranked
    )
),
-- Joins rather than subqueries: in a lateral call, DuckDB 1.5 cannot plan the subqueries.
resolved AS MATERIALIZED (
    SELECT args.*, object_id, catalog_name, schema_path, bare_name, tail, ambiguous, len(tail) > 0 AS is_column,
           CASE WHEN fits THEN any_column END AS column_id,
           CASE WHEN len(tail) = 0 OR status <> 'ACTIVE' OR fits THEN true
                -- Only binding a view would tell its columns. One that was never recorded may have any.
                WHEN object_domain = 'VIEW' THEN any_column IS NULL
                ELSE list_contains(
                    list_transform({{ include resolve/declared_columns }}, lambda word: {{ include resolve/fold x=word }}),
                    {{ include resolve/fold x=tail[1] }}
                ) END IS true AS is_found
    FROM args JOIN (
        SELECT chosen.*, l.object_domain, l.sql, l.column_count, c.column_id AS any_column,
               {{ include resolve/names_column stored=c.column_name real=tail[1] }} AS fits
        FROM chosen
        LEFT JOIN live l ON l.catalog_name = chosen.catalog_name AND l.schema_name = schema_path[-1] AND l.bare_name = chosen.bare_name
        LEFT JOIN ({{ include resolve/{{ columns }} of=chosen }}) c ON c.object_id = chosen.object_id
        ORDER BY fits DESC, c.present DESC, c.retired LIMIT 1
    ) ON true
),
start AS (FROM resolved WHERE is_found)
