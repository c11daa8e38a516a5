SELECT scope FROM system_history.lineage_unresolved WHERE ended_us IS NULL AND starts_with(scope, $1)
UNION
SELECT scope FROM system_history.lineage_gap_records WHERE starts_with(scope, $1)
