-- Each node, with the address that it holds now, if any.
SELECT record_key::VARCHAR, namespace, CASE WHEN dropped_us IS NULL THEN address END FROM {{ schema }}.lineage_nodes
