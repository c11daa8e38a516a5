-- The databases that the history knows and that are not attached. A path is given for a DuckDB file only.
SELECT catalog_name, max(location) FILTER (binding = 'FILE')
FROM system_history.lineage_nodes
WHERE binding IN ('FILE', 'CATALOG') AND dropped_us IS NULL
  AND lower(catalog_name) NOT IN (SELECT lower(database_name) FROM duckdb_databases())
GROUP BY ALL
