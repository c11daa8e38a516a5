-- `uses`: one row for each column that a recorded reader uses, and one with no column for each object.
-- The readers that a dbt manifest declares are among them, with a read_count of 0.
uses AS (
    SELECT record_key AS reader_id,
           coalesce(nullif(concat_ws(': ', job_name, query_text), ''), 'query ' || record_key) AS reader,
           gap_codes, read_count, last_us, unnest(sources, recursive := true)
    FROM {{ table lineage_read_records }}
)
