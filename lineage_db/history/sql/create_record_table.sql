CREATE TABLE IF NOT EXISTS {schema}.{table} (
record_key UUID,
version BIGINT,
{columns},
-- Room for later releases. It also matters now: DuckDB runs an UPDATE that sets a MAP as a delete and
-- an insert, and unlike a true UPDATE those never make the user's CHECKPOINT fail.
attributes MAP(VARCHAR, VARCHAR)
)
