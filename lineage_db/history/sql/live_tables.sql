-- The tables of some DuckDB databases, each with a hash of its definition. Last comes the
-- number of rows that DuckDB stores for it, which includes deleted rows until a checkpoint reclaims them.
SELECT database_name, schema_oid, schema_name, table_name, md5(sql), estimated_size
-- Named in full, the function is not wrapped by `isolate`. The filter then reaches it, and spares DuckDB 2.0
-- the 10 ms in which it builds its own views.
FROM system.main.duckdb_tables()
WHERE NOT internal AND database_name COLLATE C IN ({{ aliases }})
