SELECT object_id::VARCHAR AS id, column_name, tag, coalesce(masked, false) AS masked FROM lineage_tags()
ORDER BY tag, column_name
