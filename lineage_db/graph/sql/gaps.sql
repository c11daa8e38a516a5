SELECT DISTINCT object_id::VARCHAR, code, message, column_name
FROM system_history.lineage_gaps
WHERE object_id IS NOT NULL
ORDER BY ALL
