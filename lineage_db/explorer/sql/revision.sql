-- A text that changes whenever the picture may have: a record was written, or a database came or went.
SELECT md5(concat_ws(
    ' ',
    (SELECT bit_xor(hash(record_key, version)) FROM {{ table lineage_nodes }}),
    (SELECT bit_xor(hash(record_key, version)) FROM {{ table lineage_unresolved }}),
    (SELECT bit_xor(hash(record_key, version)) FROM {{ table lineage_gap_records }}),
    (SELECT string_agg(concat(database_name, path), ' ' ORDER BY database_name) FROM duckdb_databases())
)) AS revision, current_database() AS title
