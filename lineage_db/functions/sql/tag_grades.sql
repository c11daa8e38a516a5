-- 0: in the clear. 1: not known. 2: masked.
SELECT source_id, from_node, to_node, length, CASE WHEN masking THEN 2 ELSE 0 END AS grade, NULL::VARCHAR AS expression
FROM recorded_links WHERE source_column_id IS NOT NULL AND NOT {{ include functions/steers }}
UNION ALL
SELECT source_id, from_node, to_node, length, 1, NULL FROM unknown_links
