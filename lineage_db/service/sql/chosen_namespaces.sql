-- The namespaces that users chose for DuckDB files, each with its file's container.
SELECT DISTINCT namespace, container FROM {{ table lineage_nodes }}
WHERE binding IN ('HOME', 'FILE') AND namespace NOT IN (container, 'duckdb://' || coalesce(location, ':memory:'))
ORDER BY ALL
