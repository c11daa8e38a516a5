-- Each dynamic PIVOT leaves the values that it found in a temporary enum.
SELECT DISTINCT unnest(labels) FROM duckdb_types()
WHERE database_name = 'temp' AND starts_with(type_name, '__pivot_enum_')
