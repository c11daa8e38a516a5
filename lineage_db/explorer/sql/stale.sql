SELECT object_id::VARCHAR AS id, newer_sources, stale_sources FROM lineage_stale()
