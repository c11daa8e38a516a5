-- PostgreSQL
-- Whether some stored statement has a string literal, as history/sql/keeps_strings.sql asks of a file.
SELECT EXISTS (
    SELECT FROM lineage_db.records
    WHERE record_table = 'lineage_unresolved' AND record ~ '"query_text":"(\\.|[^"\\])*'''
)
