SELECT DISTINCT unnest(list_concat(tags, flatten([c.tags FOR c IN columns]))) FROM {{ table lineage_nodes }}
