-- The columns and the statement of each of the edges `ids`, with its job's last run.
WITH last_runs AS (
    SELECT job_namespace, job_name,
           arg_max({'id': record_key::VARCHAR, 'started': started_us, 'ended': ended_us}, ended_us) AS run
    FROM {{ table lineage_runs }} WHERE job_name IS NOT NULL GROUP BY job_namespace, job_name
)
SELECT e.record_key::VARCHAR AS id,
       to_json({
           'origin': e.origin,
           'confidence': e.confidence,
           'flows': list_transform(e.column_flows, lambda f: {
               'source': {{ include explorer/key x=f.source_id }}, 'target': {{ include explorer/key x=f.target_id }},
               'subtype': f.subtype, 'masking': f.masking, 'expression': f.expression
           }),
           'steering': list_transform(e.steering_columns, lambda s: {
               'source': {{ include explorer/key x=s.column_id }}, 'subtype': s.subtype
           }),
           'written': CASE WHEN len(e.steering_columns) = 0 THEN []
                           ELSE list_transform(e.written_columns, lambda c: {{ include explorer/key x=c }}) END
       }) AS mapping,
       to_json({
           'kind': e.query_kind, 'sql': e.query_text, 'at': e.event_us,
           'job': CASE WHEN e.job_name IS NOT NULL THEN {
               'namespace': e.job_namespace, 'name': e.job_name,
               'run': coalesce(r.run, {'id': e.run_id, 'started': NULL, 'ended': e.event_us})
           } END
       }) AS statement
FROM {{ table lineage_unresolved }} e
LEFT JOIN last_runs r ON r.job_name = e.job_name AND r.job_namespace IS NOT DISTINCT FROM e.job_namespace
WHERE e.record_key IN (SELECT unnest({{ ids }}))
