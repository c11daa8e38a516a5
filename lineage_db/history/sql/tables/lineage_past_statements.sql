-- What an edge said before a later statement changed it, for `as_of`. An edge keeps its newest forty.
edge_id UUID,
-- The expressions held from logic_us, and the text from text_us, both until ended_us.
logic_us BIGINT,
text_us BIGINT,
ended_us BIGINT,
-- One for each of the edge's column_flows.
expressions VARCHAR[],
event_us BIGINT,
query_id UUID,
query_kind VARCHAR,
query_text VARCHAR,
job_namespace VARCHAR,
job_name VARCHAR,
run_id VARCHAR
