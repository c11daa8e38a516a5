SELECT source_column_id, target_column_id, 0 AS grade, expression FROM traced_links WHERE NOT steers
