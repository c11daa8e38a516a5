SELECT database_name, type, path, readonly, encrypted FROM duckdb_databases() WHERE NOT internal
