SELECT lower(function_name) FROM duckdb_functions() WHERE database_name = {{ alias }} AND schema_name = 'main'
