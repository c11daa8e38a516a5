-- A reader: the SELECTs of one job that use the same columns in the same way. Only with record_reads.
-- A dbt test or exposure is a reader that the manifest declares: its read_count is 0.
job_namespace VARCHAR,
job_name VARCHAR,
-- The latest of them, without its literals.
query_text VARCHAR,
-- An entry with no column stands for the object's rows.
sources STRUCT(object_id UUID, column_id UUID, steers BOOLEAN)[],
gap_codes VARCHAR[],
read_count BIGINT,
first_us BIGINT,
last_us BIGINT
