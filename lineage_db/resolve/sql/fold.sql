-- DuckDB ignores the case of ASCII letters only; lower() would fold more.
translate({{ x }}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')
