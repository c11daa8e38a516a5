SELECT database_name, schema_name, view_name, sql FROM duckdb_views() WHERE lower(view_name) = lower({{ name }})
