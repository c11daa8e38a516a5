SELECT view_name FROM duckdb_views()
WHERE NOT internal AND schema_name <> 'system_history' AND regexp_matches(sql, {{ pattern }}, 'i')
