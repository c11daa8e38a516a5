SELECT schema_name, table_name FROM duckdb_tables() WHERE lower(database_name) = lower($1) ORDER BY ALL
