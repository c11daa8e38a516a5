-- The user's tables and views, and whether each is a view.
SELECT schema_oid, schema_name, table_name, false FROM duckdb_tables()
WHERE database_name = $1 AND schema_name <> 'system_history'
UNION ALL
SELECT schema_oid, schema_name, view_name, true FROM duckdb_views()
WHERE database_name = $1 AND schema_name <> 'system_history' AND NOT internal
