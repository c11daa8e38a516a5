SELECT count(*) FROM {{ table lineage_events }} WHERE {{ condition }}
