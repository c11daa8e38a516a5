-- 0: values change. 1: only rows do. 2: not known.
SELECT source_id, from_node, to_node, length, (length < 1 OR from_node = source_id OR {{ include functions/steers }})::INTEGER AS grade,
       NULL::VARCHAR AS expression
FROM recorded_links
UNION ALL
-- An UPDATE keeps its rows. In any other write, what steers decides them.
SELECT source_id, unnest(steering_columns).column_id, target_id, 1, 1, NULL FROM edge_facts
WHERE query_kind IS DISTINCT FROM 'UPDATE' OR len(written_columns) = 0
UNION ALL
-- Other rows in a source mean other rows in the target, even where no column is read.
SELECT e.source_id, e.source_id, t.part, 1, 1, NULL
FROM edge_facts e JOIN parts t ON t.object_id = e.target_id AND t.present
WHERE e.source_id <> e.target_id AND e.origin <> 'possible' AND NOT ({{ include functions/is_unmapped }})
  AND (query_kind IS DISTINCT FROM 'UPDATE' OR len(written_columns) = 0 OR list_contains(written_columns, t.part))
UNION ALL
SELECT source_id, from_node, to_node, length, 2, NULL FROM unknown_links
