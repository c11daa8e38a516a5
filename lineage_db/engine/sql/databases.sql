SELECT database_name, type, path, readonly, encrypted, database_oid FROM duckdb_databases() WHERE NOT internal
