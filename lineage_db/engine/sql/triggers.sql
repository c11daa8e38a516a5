SELECT database_name, schema_name, table_name, sql FROM duckdb_triggers()
