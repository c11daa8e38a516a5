SELECT DISTINCT unnest([a.value FOR a IN annotations IF a.kind = 'TAG']) FROM {{ table lineage_nodes }}
