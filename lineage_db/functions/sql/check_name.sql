WHEN NOT EXISTS (FROM start) THEN error(
    'no ' || {{ what }} || ' is named ' || coalesce('"' || asked || '"', 'NULL')
)
WHEN (SELECT ambiguous FROM start) THEN error(
    '"' || asked || '" matches more than one dataset: pass its full name, or its id from system_history.lineage_objects'
)
