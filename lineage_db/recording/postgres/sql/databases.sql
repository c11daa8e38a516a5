-- Each recorded database, with a name that it has been attached under.
SELECT container, arg_min(catalog_name, catalog_name) FROM {{ schema }}.lineage_nodes
WHERE binding <> 'NAME' AND NOT transient
GROUP BY container
