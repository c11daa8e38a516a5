-- The first two tests reach the function, as in live_tables.sql.
SELECT view_name FROM system.main.duckdb_views()
WHERE database_name COLLATE C <> 'system' AND schema_name COLLATE C <> 'system_history'
    AND NOT internal AND regexp_matches(sql, {{ pattern }}, 'i')
