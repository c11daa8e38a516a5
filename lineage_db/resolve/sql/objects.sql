-- `live`: the tables and views that DuckDB has now. The catalog shows only the innermost of nested schemas, so
-- a name can be there twice.
live AS (
    SELECT database_name COLLATE C AS catalog_name, schema_name COLLATE C AS schema_name, table_name COLLATE C AS bare_name,
           'TABLE' AS object_domain
    FROM system.main.duckdb_tables()
    UNION
    SELECT database_name, schema_name, view_name, 'VIEW' FROM system.main.duckdb_views() WHERE NOT internal
),
-- `home`: one row, with the alias of the history's own database, and two lists that pair each other database
-- with its alias. A shared history has a setting `shown <container>` for each database that is taken on trust.
home AS (
    SELECT coalesce(max(value) FILTER (setting = 'home_alias' AND NOT is_database), {{ include resolve/{{ home }} }}) AS home_alias,
           list(setting) AS places, list(value) AS place_aliases
    FROM (
        SELECT setting, value, false AS is_database FROM {{ table lineage_meta }}
        UNION ALL
        SELECT coalesce(path, database_name), database_name, true FROM system.main.duckdb_databases()
    )
),
-- `objects`: the recorded objects, with the live catalog laid over them.
objects AS MATERIALIZED (
    SELECT n.record_key AS object_id, n.namespace, n.object_domain,
           CASE WHEN n.shown_as IS NULL THEN n.binding ELSE 'CATALOG' END AS binding,
           coalesce(n.shown_as, n.attached_as, n.catalog_name) AS catalog_name,
           CASE WHEN len(n.schema_path) = 1 AND l.schema_name IS NOT NULL THEN [l.schema_name] ELSE n.schema_path END AS schema_path,
           coalesce(l.bare_name, n.object_name) AS bare_name,
           n.build, n.built_us, n.written_us, n.dropped_us,
           CASE WHEN n.dropped_us IS NOT NULL THEN 'DROPPED'
                WHEN coalesce(l.bare_name, n.shown_as) IS NOT NULL OR n.binding IN ('NAME', 'CATALOG') THEN 'ACTIVE'
                WHEN n.attached_as IS NULL THEN 'DETACHED'
                ELSE 'DROPPED' END AS status,
           n.names AS name_periods, list_transform(n.annotations, lambda a: CASE WHEN a.kind = 'ALIAS' THEN a.value END) AS aliases
    FROM (
        SELECT record_key, namespace, stored.domain AS object_domain, binding, catalog_name, schema_path, object_name, build, built_us,
               written_us, dropped_us, names, annotations,
               CASE WHEN binding <> 'NAME' THEN place_aliases[list_position(places, 'shown ' || container)] END AS shown_as,
               CASE WHEN binding = 'HOME' THEN home_alias
                    WHEN binding IN ('FILE', 'MEMORY')
                        THEN place_aliases[list_position(places, coalesce(location, catalog_name))] END AS attached_as
        FROM {{ table lineage_nodes }} stored JOIN home ON true
        WHERE NOT transient
    ) n
    LEFT JOIN live l ON l.catalog_name = CASE WHEN n.shown_as IS NULL THEN n.attached_as END AND l.object_domain = n.object_domain
                    AND {{ include resolve/fold x=l.schema_name }} = {{ include resolve/fold x=n.schema_path[-1] }}
                    AND {{ include resolve/fold x=l.bare_name }} = {{ include resolve/fold x=n.object_name }}
)
