-- 0: in the clear. 1: not known. 2: masked.
SELECT source_column_id, target_column_id, CASE WHEN masking THEN 2 ELSE 0 END AS grade, NULL::VARCHAR AS expression
FROM traced_links WHERE NOT steers
UNION ALL
SELECT *, 1, NULL FROM hidden_links
