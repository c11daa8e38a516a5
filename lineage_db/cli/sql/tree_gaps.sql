SELECT DISTINCT object_name, column_name, code FROM system_history.lineage_gaps ORDER BY ALL
