CREATE SCHEMA IF NOT EXISTS {{ schema }};
CREATE TABLE IF NOT EXISTS {{ schema }}.lineage_meta (setting VARCHAR, value VARCHAR);
CREATE TABLE IF NOT EXISTS {{ schema }}.log_history (
    version BIGINT,
    record_table VARCHAR,
    record_key UUID,
    -- NULL is a tombstone.
    record JSON
)
