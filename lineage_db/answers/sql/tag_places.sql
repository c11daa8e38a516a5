-- Where each tag is. A column is known by its id, which a rename does not change; a field by its name.
SELECT t.tag, coalesce(c.column_id, md5(t.object_id::VARCHAR || t.column_name)::UUID, t.object_id), t.object_name, t.column_name, t.masked, t.path, t.gaps
FROM lineage_tags() t
LEFT JOIN system_history.lineage_columns c
       ON c.object_id = t.object_id AND c.column_name = t.column_name AND c.status <> 'DROPPED'
WHERE t.status <> 'DROPPED'
ORDER BY t.tag, t.distance, t.object_name, t.column_name
