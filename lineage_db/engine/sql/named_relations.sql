SELECT database_name, schema_name, table_name, 'TABLE' FROM duckdb_tables() WHERE lower(table_name) = lower({{ name }})
UNION ALL
SELECT database_name, schema_name, view_name, 'VIEW' FROM duckdb_views()
WHERE lower(view_name) = lower({{ name }}) AND (NOT internal OR database_name = 'system')
