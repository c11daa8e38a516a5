SELECT o.object_id::VARCHAR, o.namespace, o.object_name, o.object_domain, o.status, n.binding, n.address,
       [v.address FOR v IN n.vacated], [a.value FOR a IN n.annotations IF a.kind = 'TAG' AND a.column_id IS NULL],
       n.names[1].began_us, greatest(n.built_us, n.written_us), n.written_us
FROM {{ table lineage_objects }} o JOIN {{ table lineage_nodes }} n ON n.record_key = o.object_id
ORDER BY o.status <> 'DROPPED', n.built_us, o.object_id
