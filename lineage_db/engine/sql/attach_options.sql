SELECT options['secret'], options['schema'] FROM duckdb_databases() WHERE database_oid = {{ oid }}
