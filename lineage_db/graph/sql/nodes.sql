SELECT o.object_id::VARCHAR, o.object_domain, o.object_name, o.namespace, n.binding = 'NAME', n.location,
       list_sort([(c.position, c.name, c.type) FOR c IN n.columns IF c.position IS NOT NULL]),
       o.status, o.build, coalesce(n.built_us, 0), n.dropped_us
FROM system_history.lineage_objects o
JOIN system_history.lineage_nodes n ON n.record_key = o.object_id
WHERE $1::UUID[] IS NULL OR o.object_id IN (SELECT unnest($1::UUID[]))
ORDER BY o.object_name, o.namespace, o.status, o.object_id
