-- The statement behind edge {{ e }}, as JSON. Merging into an empty object leaves the NULLs out.
json_merge_patch('{}', json_object(
    'query_id', {{ e }}.query_id, 'query_kind', {{ e }}.query_kind, 'lineage_kind', {{ e }}.lineage_kind,
    'event_time', strftime(make_timestamp({{ e }}.event_us), '%Y-%m-%dT%H:%M:%S.%fZ'),
    'indirect', nullif({{ only_steers }}, false), 'query_text', {{ text }},
    'job_namespace', {{ e }}.job_namespace, 'job_name', {{ e }}.job_name, 'run_id', {{ e }}.run_id,
    'code_file', {{ e }}.code_file, 'code_line', {{ e }}.code_line
))
