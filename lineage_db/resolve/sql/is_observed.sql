-- The stored edge `e` joins two objects, was seen to run, and has not ended.
e.ended_us IS NULL AND e.origin = 'observed' AND e.source_lineage_key <> e.target_lineage_key
