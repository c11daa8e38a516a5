-- Finding the rows first spares reading every text.
SELECT record_key::VARCHAR, facets FROM {{ table lineage_facets }}
WHERE rowid IN (SELECT rowid FROM {{ table lineage_facets }} WHERE record_key IN ({{ keys }}))
