SELECT DISTINCT ON (query_id, target_lineage_key)
       query_id::VARCHAR, target_lineage_key::VARCHAR, query_kind, lineage_kind, event_us, query_text,
       job_namespace, job_name, run_id
FROM system_history.lineage_unresolved
WHERE $1::UUID[] IS NULL OR target_lineage_key IN (SELECT unnest($1::UUID[]))
ORDER BY query_id, target_lineage_key, event_us DESC, record_key
