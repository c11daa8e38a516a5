SELECT object_id::VARCHAR, column_name, description, inherited_from FROM lineage_descriptions()
WHERE description IS NOT NULL
