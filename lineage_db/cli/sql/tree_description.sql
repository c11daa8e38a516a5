-- The description of the object with the id $1, or of its column $2.
SELECT description, inherited_from FROM lineage_descriptions($1)
WHERE column_name IS NOT DISTINCT FROM $2 AND description IS NOT NULL
