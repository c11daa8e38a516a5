-- Just enough of each live node to tell whether the catalog still agrees with it.
SELECT record_key::VARCHAR, address, container, object_name, definition_hash, stored_rows, row_count,
       seen_built IS NULL
FROM {{ table lineage_nodes }}
WHERE dropped_us IS NULL AND binding IN ('HOME', 'FILE', 'MEMORY')
