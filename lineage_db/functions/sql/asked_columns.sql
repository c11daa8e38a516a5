-- `asked_columns`: the column that `args.asked` names, or every column of the object; and `checks`.
{{ include resolve/named objects=objects_then columns=columns_then }},
checks AS (
    SELECT CASE
        WHEN NOT coalesce(max_steps >= 1 AND max_steps = floor(max_steps), false)
            THEN error('distance must be a whole number from 1 up, or NULL for no limit')
        {{ include functions/check_name what=kinds }}
        ELSE true END AS ok
    FROM (SELECT *, 'table, view, file, dataset or column' AS kinds FROM args)
),
asked_columns AS MATERIALIZED (
    SELECT c.object_id, c.column_id, c.column_name, c.present
    FROM ({{ include resolve/columns_then of=start }}) c JOIN start s ON true
    WHERE NOT s.is_column OR c.column_id = s.column_id
)
