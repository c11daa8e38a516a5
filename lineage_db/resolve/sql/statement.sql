-- What `process` needs of the stored edge `e`. The least of these is the newest.
{
    'age': -e.event_us, 'edge_id': e.record_key, 'query_id': e.query_id, 'query_kind': e.query_kind,
    'lineage_kind': e.lineage_kind, 'event_us': e.event_us, 'job_namespace': e.job_namespace, 'job_name': e.job_name,
    'run_id': e.run_id, 'code_file': e.code_file, 'code_line': e.code_line
}
