-- PostgreSQL
WITH committed AS (INSERT INTO lineage_db.commits VALUES (%(version)s)),
-- A replica whose version is forgotten starts afresh, so it needs none of the tombstones of that time.
old_commits AS (DELETE FROM lineage_db.commits WHERE version < %(horizon)s),
old_tombstones AS (DELETE FROM lineage_db.records WHERE record IS NULL AND version < %(horizon)s),
old_writers AS (DELETE FROM lineage_db.writers WHERE version < %(writer_horizon)s AND writer <> %(writer)s)
INSERT INTO lineage_db.writers SELECT %(writer)s, %(delivered_us)s, %(version)s WHERE %(delivered_us)s > 0
ON CONFLICT (writer) DO UPDATE SET delivered_us = excluded.delivered_us, version = excluded.version
