-- Every table and view of some DuckDB databases, with its columns. A view also has a hash of its text.
WITH listed AS (
    SELECT database_name, schema_oid, schema_name, table_name,
           list([column_name, data_type] ORDER BY column_index) AS columns
    FROM duckdb_columns()
    WHERE NOT internal AND database_name IN ({aliases})
    GROUP BY ALL
),
views AS (
    -- DuckDB 1.5 quotes a cast's type until the file is opened again.
    SELECT database_name, schema_oid, schema_name, view_name AS table_name,
           md5(regexp_replace(sql, ' AS "(\w+)"', ' AS \1', 'g')) AS definition_hash
    FROM duckdb_views()
    WHERE NOT internal AND database_name IN ({aliases})
)
SELECT database_name, schema_oid, schema_name, table_name, definition_hash, to_json(columns)
FROM listed FULL JOIN views USING (database_name, schema_oid, schema_name, table_name)
WHERE schema_name NOT IN ('system_history', 'system_history_aside')
