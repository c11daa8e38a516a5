-- PostgreSQL
UPDATE lineage_db.records AS stored SET record = nullif(page.record, '')
FROM unnest(%b::text[], %b::text[], %b::text[]) AS page (record_table, record_key, record)
WHERE stored.record_table = page.record_table AND stored.record_key = page.record_key
