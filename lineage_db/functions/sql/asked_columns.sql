-- `asked_columns`: the column or the field that `args.asked` names, or every column of the object; and `checks`.
{{ include resolve/named objects=objects columns=columns }},
checks AS (
    SELECT CASE
        {{ include functions/check_distance }}
        {{ include functions/check_name what=kinds }}
        ELSE true END AS ok
    FROM (SELECT *, 'table, view, file, dataset or column' AS kinds FROM resolved)
),
{{ include functions/asked_path }},
asked_columns AS (
    SELECT c.object_id, c.column_id, c.column_name, c.present, s.path
    FROM ({{ include resolve/columns of=start }}) c JOIN asked_path s ON true
    WHERE NOT s.is_column OR c.column_id = s.column_id
)
