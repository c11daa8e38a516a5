SELECT schema_name, table_name FROM duckdb_tables()
WHERE database_name = {alias} AND schema_name IN ('system_history', 'system_history_aside')
