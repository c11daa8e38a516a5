SELECT distance, source_id::VARCHAR, source_object_name, source_column_name,
       target_id::VARCHAR, target_object_name, target_column_name,
       source_status, target_status, type, subtype, expression, origin
FROM trace_lineage($1, $2, $3, $4)
