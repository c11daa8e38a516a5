-- The user's tables and views. A view's stored columns may be out of date, so only a table's are listed.
SELECT t.schema_oid, t.schema_name, t.table_name, list([c.column_name, c.data_type] ORDER BY c.column_index)
FROM duckdb_tables() t JOIN duckdb_columns() c USING (database_name, table_oid)
WHERE t.database_name = $1 AND t.schema_name <> 'system_history'
GROUP BY t.schema_oid, t.schema_name, t.table_name, t.table_oid
UNION ALL
SELECT schema_oid, schema_name, view_name, NULL FROM duckdb_views()
WHERE database_name = $1 AND schema_name <> 'system_history' AND NOT internal
