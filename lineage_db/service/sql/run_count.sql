-- How many runs of a job the events speak of, apart from some.
WITH {{ include service/named_runs }}
SELECT count(DISTINCT run_id) FROM named_runs WHERE job_id = {{ job }}::UUID AND run_id::VARCHAR NOT IN (
    SELECT unnest(string_split({{ but }}, ','))
)
