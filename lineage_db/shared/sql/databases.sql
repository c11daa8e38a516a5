-- Each recorded database, with a name that it has been attached under, and whether it is DuckDB's own.
SELECT CASE WHEN binding = 'CATALOG' THEN container ELSE namespace END, min(catalog_name), binding <> 'CATALOG'
FROM {schema}.lineage_nodes
WHERE binding <> 'NAME' AND NOT transient
GROUP BY ALL
