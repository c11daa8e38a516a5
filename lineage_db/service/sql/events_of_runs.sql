-- A condition on lineage_events. Finding the rows first spares reading every list of datasets.
rowid IN (SELECT rowid FROM {{ table lineage_events }} WHERE run_id IN ({{ ids }}))
