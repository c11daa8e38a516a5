SELECT object_id::VARCHAR AS id, column_name, tag, masked FROM lineage_tags() ORDER BY tag, column_name
