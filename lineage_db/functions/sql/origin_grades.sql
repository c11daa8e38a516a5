-- 0: recorded. 1: over a possible edge, whose source stands for itself only if it has no columns.
SELECT source_id, from_node, to_node, length, 0 AS grade, expression FROM recorded_links WHERE NOT {{ include functions/steers }}
UNION ALL
SELECT source_id, from_node, to_node, length, 1, NULL FROM unknown_links
WHERE is_possible AND to_node <> target_id
  AND (from_node <> source_id OR source_id NOT IN (SELECT object_id FROM reached_names))
