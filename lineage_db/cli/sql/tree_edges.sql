SELECT distance, source_object_name, source_column_name, target_object_name, target_column_name,
       source_status, target_status, type, subtype, expression, origin,
       coalesce(source_column_name, '') || source_id::VARCHAR, coalesce(target_column_name, '') || target_id::VARCHAR
FROM trace_lineage($1, $2, $3, $4)
