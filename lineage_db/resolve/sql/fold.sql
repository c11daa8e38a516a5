-- A key under which two names are equal if DuckDB takes them for the same: it ignores the case of ASCII
-- letters only. The cast escapes all other letters, which keeps them from lower() and from any collation.
lower(encode({{ x }})::VARCHAR)
