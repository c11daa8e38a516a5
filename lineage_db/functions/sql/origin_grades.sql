-- 0: recorded. 1: over a possible edge, whose source stands for itself only if it has no columns.
SELECT source_id, from_node, to_node, length, (is_possible IS NOT NULL)::INTEGER AS grade, expression FROM every_link
WHERE is_possible IS NULL AND NOT {{ include functions/steers }}
   OR is_possible AND to_node <> target_id
      AND (from_node <> source_id OR source_id NOT IN (SELECT object_id FROM reached_names))
