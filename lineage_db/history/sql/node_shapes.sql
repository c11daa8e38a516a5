-- Just enough of each live node to tell whether the catalog still agrees with it.
SELECT record_key::VARCHAR, address, container, object_name, domain, definition_hash,
       to_json([c.name FOR c IN columns IF c.position IS NOT NULL])
FROM {schema}.lineage_nodes
WHERE dropped_us IS NULL AND binding IN ('HOME', 'FILE', 'MEMORY')
