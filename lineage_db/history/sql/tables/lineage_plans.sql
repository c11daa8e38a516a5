-- The plan of a statement, kept so that a later process need not plan it again. Any row may be thrown away.
-- record_key is derived from the statement's shape and the release that planned it.
release VARCHAR,
stored_us BIGINT,
plan VARCHAR
