-- A column that steers has one row, which lists the columns that it steers.
-- $1 and $2 are the ids of the sources and of the targets to keep, or NULL for all; $3 asks for columns.
SELECT source_id::VARCHAR, target_id::VARCHAR, source_column_name, steers,
       list(target_column_name ORDER BY target_column_name), source_status, type, subtype, masking, expression,
       origin, confidence, query_id::VARCHAR
FROM (
    SELECT *, coalesce(subtype IN ('JOIN', 'FILTER', 'GROUP_BY', 'SORT'), false) AS steers
    FROM system_history.lineage_trace
    WHERE ($1::UUID[] IS NULL OR source_id IN (SELECT unnest($1::UUID[])) AND target_id IN (SELECT unnest($2::UUID[])))
      -- A row count has no source column, and is no link between columns.
      AND (target_column_id IS NULL OR $3 AND source_column_id IS NOT NULL)
)
GROUP BY ALL
ORDER BY 1, 2, 3 NULLS FIRST, 5, 8, 13
