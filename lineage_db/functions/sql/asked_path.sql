-- `asked_path`: `start`, with the `path` of the field that follows its column, as in `.user.email`. It is empty
-- for a whole column. A field that the column's type cannot have is an error, since no rows would read as "unused".
-- For each key, the pattern takes a type that may have any keys, or passes over a struct's other fields to it.
asked_path AS MATERIALIZED (
    SELECT s.object_id, s.column_id, s.is_column, CASE
        WHEN NOT regexp_matches(c.type, '(?i)^' || list_aggregate(list_transform(tail[2:], lambda key:
            '(?:JSON|VARCHAR|VARIANT|MAP|UNION|STRUCT\((?:' || repeat('(?:[^()"]|"[^"]*"|\(', 12) || '.*' || repeat('\))*', 12)
            || ', )?"?' || regexp_escape(replace(key, '"', '""')) || '"? '
        ), 'string_agg', '') || repeat(')', len(tail) - 1))
            THEN error('no field is named "' || asked || '": the column''s type is ' || c.type)
        ELSE {{ include functions/path_text keys=tail[2:] }}
    END AS path
    FROM start s LEFT JOIN (
        SELECT unnest(columns) AS c FROM {{ table lineage_nodes }} n
        JOIN start s ON s.object_id = n.record_key AND len(tail) > 1 AND moment_us IS NULL AND n.binding <> 'NAME'
    ) ON c.column_id = s.column_id
)
