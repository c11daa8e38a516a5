-- The user's macros, and the two built-in ones that read a table.
SELECT database_name, schema_name, function_name, function_type, parameters, parameter_types, macro_definition
FROM duckdb_functions()
WHERE macro_definition IS NOT NULL AND (NOT internal OR function_name IN ('histogram', 'histogram_values'))
