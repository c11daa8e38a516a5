-- `objects`: the recorded objects with the live catalog laid over them.
live AS MATERIALIZED (
    SELECT *, {{ include resolve/fold x=schema_name }} AS schema_key, {{ include resolve/fold x=bare_name }} AS name_key
    FROM (
        SELECT database_name AS catalog_name, schema_name, table_name AS bare_name, 'TABLE' AS object_domain
        FROM duckdb_tables()
        UNION ALL
        SELECT database_name, schema_name, view_name, 'VIEW' FROM duckdb_views() WHERE NOT internal
    )
),
home AS MATERIALIZED (
    SELECT coalesce(
        (SELECT max(value) FROM {{ table lineage_meta }} WHERE setting = 'home_alias'),
        ({{ include resolve/{{ home }} }})
    ) AS home_alias
),
placed AS (
    SELECT n.record_key, n.namespace, n.domain AS object_domain, n.schema_path,
           CASE WHEN away.value IS NULL THEN n.binding ELSE 'CATALOG' END AS binding,
           coalesce(away.value, n.catalog_name) AS catalog_name,
           n.object_name, n.build, n.built_us, n.written_us, n.dropped_us,
           CASE WHEN n.binding = 'HOME' THEN home.home_alias ELSE d.database_name END AS attached_as
    FROM {{ table lineage_nodes }} n
    JOIN home ON true
    -- A shared history has a setting for each database that is taken on trust, with the name to show for it.
    LEFT JOIN {{ table lineage_meta }} away
           ON away.setting = CASE WHEN n.binding <> 'NAME' THEN 'shown ' || n.container END
    LEFT JOIN duckdb_databases() d ON coalesce(d.path, d.database_name) = coalesce(n.location, n.catalog_name)
                                  AND n.binding IN ('FILE', 'MEMORY') AND away.value IS NULL
    WHERE NOT n.transient
),
objects AS MATERIALIZED (
    SELECT p.record_key AS object_id, p.namespace, p.object_domain, p.binding,
           coalesce(p.attached_as, p.catalog_name) AS catalog_name,
           CASE WHEN len(p.schema_path) = 1 THEN [coalesce(l.schema_name, p.schema_path[1])]
                ELSE p.schema_path END AS schema_path,
           coalesce(l.bare_name, p.object_name) AS bare_name,
           p.build, p.built_us, p.written_us, p.dropped_us,
           CASE WHEN p.dropped_us IS NOT NULL THEN 'DROPPED'
                WHEN p.binding IN ('NAME', 'CATALOG') OR l.bare_name IS NOT NULL THEN 'ACTIVE'
                WHEN p.attached_as IS NULL THEN 'DETACHED'
                ELSE 'DROPPED' END AS status
    FROM placed p
    -- The catalog shows only the innermost of nested schemas, so a name can be there twice.
    LEFT JOIN (SELECT DISTINCT * FROM live) l
           ON l.catalog_name = p.attached_as AND l.object_domain = p.object_domain
          AND l.schema_key = {{ include resolve/fold x=p.schema_path[-1] }}
          AND l.name_key = {{ include resolve/fold x=p.object_name }}
)
