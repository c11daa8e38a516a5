-- An edge between two objects. record_key is derived from the first four columns.
source_lineage_key UUID,
target_lineage_key UUID,
lineage_kind VARCHAR,
column_lineage_hash VARCHAR,
source_to_target_columns MAP(UUID, UUID[]),
target_to_source_columns MAP(UUID, UUID[]),
column_flows STRUCT(source_id UUID, target_id UUID, subtype VARCHAR, masking BOOLEAN, expression VARCHAR)[],
-- Each steering column steers each written column.
steering_columns STRUCT(column_id UUID, subtype VARCHAR)[],
written_columns UUID[],
indirect BOOLEAN,
-- The target's columns that count the source's rows, as count(*) does.
counted_columns UUID[],
-- Which fields of structs and JSON make up the column flow, or the steering column (it has no target), with
-- the same ids and subtype. `use` is COPY, DERIVE, LENGTH or NONE. Most have none, and are about whole columns.
-- A path reads `.user.email`, or is empty. A flow between two fields of one column has no column flow.
field_flows STRUCT(
    source_id UUID, source_path VARCHAR, target_id UUID, target_path VARCHAR,
    subtype VARCHAR, masking BOOLEAN, use VARCHAR
)[],
-- NULL where the edge holds for any build: a view's source, and reported lineage.
source_build INTEGER,
target_build INTEGER,
-- NULL while the last period is open.
ended_us BIGINT,
periods STRUCT(began_us BIGINT, ended_us BIGINT, resumed BOOLEAN)[],
event_us BIGINT,
query_id UUID,
query_kind VARCHAR,
query_text VARCHAR,
-- Since when the expressions, and the text, are these; NULL means since event_us. lineage_past_statements
-- has what came before, and past_count says how many rows the edge has ever put there.
logic_hash VARCHAR,
logic_us BIGINT,
text_us BIGINT,
past_count INTEGER,
-- observed, possible, declared or inferred. A possible edge has no columns.
origin VARCHAR,
confidence DOUBLE,
-- Who reported it; NULL for a statement that we saw run.
scope VARCHAR,
job_namespace VARCHAR,
job_name VARCHAR,
run_id VARCHAR,
-- Where a scan found the statement.
code_file VARCHAR,
code_line INTEGER
