-- One version of the logic that writes an object. An object keeps its newest twenty.
object_id UUID,
number INTEGER,
began_us BIGINT,
-- Which of the object's statements it is a version of. Empty for the one that builds the object.
slot VARCHAR,
logic_hash VARCHAR,
-- The columns written. `change` is ADDED, CHANGED or NULL, against the version that this one follows.
columns STRUCT(
    column_id UUID, expression VARCHAR, type VARCHAR, change VARCHAR, old_expression VARCHAR, old_type VARCHAR
)[],
-- The joins, filters and groupings. The hash leaves their literals out.
conditions VARCHAR[],
conditions_hash VARCHAR,
-- Those of the version that this one follows; NULL unless they differ.
old_conditions VARCHAR[],
old_conditions_hash VARCHAR,
-- The first statement that had this logic.
query_id UUID,
query_kind VARCHAR,
query_text VARCHAR,
job_namespace VARCHAR,
job_name VARCHAR,
run_id VARCHAR
