-- What users of the HTTP API said of a namespace, source, tag, job or dataset.
kind VARCHAR,
name VARCHAR,
created_us BIGINT,
updated_us BIGINT,
properties JSON
