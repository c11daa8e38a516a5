-- The gaps of the objects named in $1, and those that belong to no object.
SELECT DISTINCT code, object_name, column_name, message FROM system_history.lineage_gaps
WHERE object_name IS NULL OR object_name IN (SELECT unnest($1::VARCHAR[]))
ORDER BY object_name, code, column_name, message
