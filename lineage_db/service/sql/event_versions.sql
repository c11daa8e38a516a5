SELECT DISTINCT version FROM {{ table lineage_events }}
