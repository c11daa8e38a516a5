-- The latest runs that made edges. A statement outside any job is a run with no job name.
job_namespace VARCHAR,
job_name VARCHAR,
parent_run_id VARCHAR,
started_us BIGINT,
ended_us BIGINT,
query_id UUID,
query_kind VARCHAR,
inputs UUID[],
outputs UUID[],
-- COMPLETE or FAILED once the job's block has ended; NULL before that, and where no block was seen.
state VARCHAR,
error VARCHAR,
rows_written BIGINT
