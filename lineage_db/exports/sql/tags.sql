-- Each column's tags: its own, and those whose values reach it unmasked.
SELECT object_id::VARCHAR, column_name, tag, distance = 0 FROM lineage_tags() WHERE NOT masked ORDER BY ALL
