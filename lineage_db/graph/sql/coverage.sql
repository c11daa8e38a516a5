WITH RECURSIVE {{ include functions/coverage }}
SELECT object_id::VARCHAR, object_name, status, column_count, traced_columns, gaps FROM coverage ORDER BY object_name
