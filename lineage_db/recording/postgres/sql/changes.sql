-- PostgreSQL
DECLARE changes NO SCROLL CURSOR FOR
SELECT version, record_table, record_key, coalesce(record, '') FROM lineage_db.records
WHERE version > {{ position }}
