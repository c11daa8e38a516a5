SELECT database_name, schema_name, function_name, function_type, parameters, macro_definition, internal
FROM duckdb_functions()
WHERE function_type = 'aggregate' OR (NOT internal AND macro_definition IS NOT NULL)
