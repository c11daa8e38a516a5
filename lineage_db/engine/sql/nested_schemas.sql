SELECT oid, parent_schema, parent_schema_oid FROM duckdb_schemas() WHERE parent_schema IS NOT NULL
