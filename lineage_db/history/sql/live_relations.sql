-- The tables and views of some DuckDB databases, each with a hash of its definition. A table also has the
-- number of rows that DuckDB stores for it, which includes deleted rows until a checkpoint reclaims them.
SELECT database_name, schema_oid, schema_name, table_name, md5(sql), estimated_size
FROM duckdb_tables()
WHERE NOT internal AND database_name IN ({{ aliases }})
UNION ALL
-- DuckDB 1.5 quotes a cast's type until the file is opened again.
SELECT database_name, schema_oid, schema_name, view_name, md5(regexp_replace(sql, ' AS "(\w+)"', ' AS \1', 'g')), NULL
FROM duckdb_views()
WHERE NOT internal AND database_name IN ({{ aliases }})
