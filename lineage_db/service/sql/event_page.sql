-- A condition on lineage_events.
rowid IN (
    SELECT rowid FROM {{ table lineage_events }} WHERE {{ condition }}
    ORDER BY event_us {{ direction }}, record_key {{ direction }} LIMIT {{ limit }} OFFSET {{ offset }}
)
