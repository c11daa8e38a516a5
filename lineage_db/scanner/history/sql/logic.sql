-- The logic that last built each object: a row for each column, and one with no column for each condition.
WITH current AS (
    FROM {{ table lineage_logic_versions }} WHERE slot = ''
    QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY number DESC) = 1
)
SELECT v.object_id::VARCHAR, c.column_name, v.written.expression
FROM (SELECT object_id, unnest(columns) AS written FROM current) v
JOIN system_history.lineage_columns c ON c.column_id = v.written.column_id
UNION ALL
SELECT object_id::VARCHAR, NULL, unnest(conditions) FROM current
