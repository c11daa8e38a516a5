-- The node of each dataset that OpenLineage events name.
SELECT d.record_key::VARCHAR, arg_max(n.record_key, (n.is_held, n.dropped_us IS NULL, n.built_us))::VARCHAR
FROM {{ table lineage_datasets }} d
JOIN (
    SELECT record_key, dropped_us, built_us, address, true AS is_held FROM {{ table lineage_nodes }}
    UNION ALL
    SELECT record_key, dropped_us, built_us, unnest(vacated).address, false FROM {{ table lineage_nodes }}
) n ON n.address = d.address
GROUP BY d.record_key
