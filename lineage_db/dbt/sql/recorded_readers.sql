-- The columns that recorded SELECTs use, except those of dbt's own tests and models. No column stands for the rows.
SELECT r.reader, r.used.object_id::VARCHAR, c.column_name
FROM (
    SELECT coalesce(job_name, query_text, 'query ' || record_key) AS reader, unnest(sources) AS used
    FROM {{ table lineage_read_records }}
    WHERE read_count > 0 AND NOT regexp_matches(coalesce(job_name, ''), '^(test|unit_test|model|snapshot|seed)\.')
) r
LEFT JOIN system_history.lineage_columns c ON c.column_id = r.used.column_id
