-- `resolved` and `checks`, for a macro whose name may be NULL, which stands for everything.
{{ include resolve/named objects=objects columns=columns }},
checks AS (
    SELECT CASE
        WHEN asked IS NULL THEN true
        {{ include functions/check_name what=kinds }}
        ELSE true END AS ok
    FROM (SELECT *, 'table, view, file, dataset or column' AS kinds FROM resolved)
)
