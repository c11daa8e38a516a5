-- Branches of a CASE over `resolved`.
WHEN NOT is_found THEN error('no ' || {{ what }} || ' is named ' || coalesce('"' || asked || '"', 'NULL'))
WHEN ambiguous THEN error(
    '"' || asked || '" matches more than one dataset: pass its full name, or its id from system_history.lineage_objects'
)
