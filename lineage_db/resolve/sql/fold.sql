-- DuckDB ignores the case of ASCII letters only. lower() would fold more, but is far quicker where it is right.
CASE WHEN strlen({{ x }}) = length({{ x }}) THEN lower({{ x }})
     ELSE translate({{ x }}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz') END
