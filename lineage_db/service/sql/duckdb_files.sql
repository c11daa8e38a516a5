SELECT DISTINCT container, location, catalog_name FROM {{ table lineage_nodes }}
WHERE binding = 'FILE' ORDER BY ALL
