SELECT DISTINCT object_id::VARCHAR AS id, {{ include explorer/key x=column_id }} AS "column", code, message
FROM {{ table lineage_gap_records }}
ORDER BY code, message, "column"
