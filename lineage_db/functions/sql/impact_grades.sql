-- 0: values change. 1: only rows do. 2: not known.
SELECT source_id, from_node, to_node, length,
       CASE WHEN is_possible IS NOT NULL THEN 2
            ELSE (length < 1 OR from_node = source_id OR {{ include functions/steers }})::INTEGER END AS grade,
       NULL::VARCHAR AS expression
FROM every_link
UNION ALL
-- An UPDATE keeps its rows. In any other write, what steers decides them.
SELECT l.source_id, l.from_node, l.target_id, 1, 1, NULL FROM every_link l JOIN edge_facts e ON e.edge_id = l.to_node
WHERE query_kind IS DISTINCT FROM 'UPDATE' OR len(written_columns) = 0
UNION ALL
-- Other rows in a source mean other rows in the target, even where no column is read.
SELECT e.source_id, e.source_id, t.part, 1, 1, NULL
FROM edge_facts e JOIN parts t ON t.object_id = e.target_id AND t.present
WHERE e.source_id <> e.target_id AND e.origin <> 'possible' AND NOT ({{ include functions/is_unmapped }})
  AND (query_kind IS DISTINCT FROM 'UPDATE' OR len(written_columns) = 0 OR list_contains(written_columns, t.part))
