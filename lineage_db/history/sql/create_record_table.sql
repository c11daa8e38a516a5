CREATE TABLE IF NOT EXISTS {{ schema }}.{{ table }} (
record_key UUID,
version BIGINT,
{{ columns }},
-- Room for later releases.
attributes MAP(VARCHAR, VARCHAR)
)
