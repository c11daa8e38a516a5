-- The tables and views of the catalog that bear one of the names $1, and whether each ends with its connection.
SELECT database_name, schema_name, name, d.path IS NULL AND (r.temporary OR database_name <> current_database())
FROM (
    SELECT database_name, schema_name, table_name AS name, temporary FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name, temporary FROM duckdb_views() WHERE NOT internal
) r JOIN duckdb_databases() d USING (database_name)
WHERE list_contains([lower(part) FOR part IN $1::VARCHAR[]], lower(name))
ORDER BY 4 DESC, 1, 2, 3
