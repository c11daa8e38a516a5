SELECT record_key::VARCHAR, source_lineage_key::VARCHAR, target_lineage_key::VARCHAR FROM {{ schema }}.lineage_unresolved
