-- PostgreSQL
INSERT INTO lineage_db.records (version, record_table, record_key, record, age)
SELECT %s, record_table, record_key, nullif(record, ''), age
FROM unnest(%b::text[], %b::text[], %b::text[], %b::bigint[]) AS batch (record_table, record_key, record, age)
ON CONFLICT (record_table, record_key)
DO UPDATE SET version = excluded.version, record = excluded.record, age = excluded.age
