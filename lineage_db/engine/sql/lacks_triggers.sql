-- A trigger depends on its table. DuckDB lists the dependencies of the current database only.
SELECT count(*) = 0 AND current_database() COLLATE C = {{ alias }} FROM duckdb_dependencies()
