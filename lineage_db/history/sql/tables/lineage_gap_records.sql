-- Something that could not be traced. It goes with the build of its object.
code VARCHAR,
message VARCHAR,
object_id UUID,
column_id UUID,
query_id UUID,
event_us BIGINT,
scope VARCHAR
