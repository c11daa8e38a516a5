-- A condition on lineage_events: those that were stored together with a gap that says they are not settled.
version IN (SELECT version FROM {{ table lineage_gap_records }} WHERE code = 'EVENTS_PENDING')
