-- 0: in the clear. 1: not known. 2: masked.
SELECT source_id, from_node, to_node, length, CASE WHEN is_possible IS NOT NULL THEN 1 WHEN masking THEN 2 ELSE 0 END AS grade,
       NULL::VARCHAR AS expression
FROM every_link WHERE is_possible IS NOT NULL OR source_column_id IS NOT NULL AND NOT {{ include functions/steers }}
