SELECT database_name, schema_name, sql FROM duckdb_tables() WHERE lower(table_name) = lower({{ name }})
