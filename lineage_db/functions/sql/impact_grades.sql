-- 0: values change. 1: only rows do. 2: not known.
SELECT source_column_id, target_column_id, steers::INTEGER AS grade, NULL::VARCHAR AS expression FROM traced_links
UNION ALL
SELECT unnest(steering_columns).column_id, target_id, 1, NULL FROM edge_facts WHERE keeps_rows IS NOT true
UNION ALL
-- Other rows in a source mean other rows in the target, even where no column is read, as by count(*).
SELECT e.source_id, t.part, 1, NULL
FROM edge_facts e JOIN parts t ON t.object_id = e.target_id AND t.present
WHERE e.source_id <> e.target_id AND NOT e.is_unmapped
  AND (e.keeps_rows IS NOT true OR list_contains(e.written_columns, t.part))
UNION ALL
SELECT *, 2, NULL FROM hidden_links
