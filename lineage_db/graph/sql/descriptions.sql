SELECT object_id::VARCHAR, column_name, description FROM lineage_descriptions() WHERE description IS NOT NULL
