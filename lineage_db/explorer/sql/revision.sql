-- A text that changes whenever the picture may have: a record was written or deleted, or the catalog changed.
-- Sums, because the records of one batch share a version, and equal changes cancel out in an XOR.
SELECT md5(concat_ws(
    ' ',
    (SELECT (count(*), sum(version), sum(hash(record_key)))::VARCHAR FROM ({{ records }})),
    (SELECT string_agg(concat(database_name, path), ' ' ORDER BY database_name) FROM duckdb_databases()),
    (SELECT sum(hash(concat_ws('.', database_name, schema_name, table_name))) FROM duckdb_tables()),
    (SELECT sum(hash(concat_ws('.', database_name, schema_name, view_name))) FROM duckdb_views() WHERE NOT internal)
)) AS revision, current_database() AS title
