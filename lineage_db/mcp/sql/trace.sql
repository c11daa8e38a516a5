SELECT distance, source_object_name, source_column_name, target_object_name, target_column_name, subtype, expression,
       nullif(masking, false) AS masking, nullif(origin, 'observed') AS origin,
       nullif(source_status, 'ACTIVE') AS source_status, nullif(target_status, 'ACTIVE') AS target_status,
       json_extract_string(process, 'job_name') AS job_name
FROM trace_lineage($1, $2, $3, indirect := $4)
ORDER BY 1, 2, 3, 4, 5, 6
