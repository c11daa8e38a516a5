-- PostgreSQL
CREATE SCHEMA IF NOT EXISTS lineage_db;

CREATE TABLE IF NOT EXISTS lineage_db.format AS SELECT {{ format }} AS version;

-- The newest state of each row of each table of system_history.
CREATE TABLE IF NOT EXISTS lineage_db.records (
    record_table text COLLATE "C",
    record_key text COLLATE "C",
    -- The commit that wrote it.
    version bigint NOT NULL,
    -- JSON. NULL is a tombstone.
    record text,
    -- In a table that keeps only its newest rows: what they are ordered by.
    age bigint,
    PRIMARY KEY (record_table, record_key)
);
CREATE INDEX IF NOT EXISTS records_by_version ON lineage_db.records (version);
CREATE INDEX IF NOT EXISTS records_by_age ON lineage_db.records (record_table, age) WHERE age IS NOT NULL;
CREATE INDEX IF NOT EXISTS tombstones ON lineage_db.records (version) WHERE record IS NULL;

-- The versions from which a replica can catch up: microseconds by the server's clock. Each is given out
-- under the lock, so they become visible in order.
CREATE TABLE IF NOT EXISTS lineage_db.commits (version bigint PRIMARY KEY);

-- The time, by its own clock, of the last event that each writer has delivered.
CREATE TABLE IF NOT EXISTS lineage_db.writers (
    writer text PRIMARY KEY,
    delivered_us bigint NOT NULL,
    version bigint NOT NULL
);
CREATE INDEX IF NOT EXISTS writers_by_version ON lineage_db.writers (version)
