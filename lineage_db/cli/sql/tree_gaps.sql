SELECT DISTINCT object_id::VARCHAR, column_name, code, message FROM system_history.lineage_gaps ORDER BY ALL
