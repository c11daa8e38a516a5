SELECT max(database_name) FROM duckdb_databases()
WHERE lower(database_name) = lower(coalesce({{ history }}, current_database()))
