-- A generated column shows here as a default that casts its expression. So do literals of some types.
SELECT name FROM pragma_table_info($1)
WHERE starts_with(dflt_value, 'CAST(') AND (type = 'VARCHAR' OR NOT regexp_full_match(dflt_value, 'CAST\(''[^'']*'' AS [^()]*\)'))
