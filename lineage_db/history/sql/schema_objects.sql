SELECT table_name FROM duckdb_tables() WHERE database_name = {{ alias }} AND lower(schema_name) = {{ schema_name }}
UNION ALL
SELECT view_name FROM duckdb_views() WHERE database_name = {{ alias }} AND lower(schema_name) = {{ schema_name }}
UNION ALL
SELECT sequence_name FROM duckdb_sequences() WHERE database_name = {{ alias }} AND lower(schema_name) = {{ schema_name }}
