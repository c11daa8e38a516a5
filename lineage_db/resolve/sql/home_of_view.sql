-- Part of `home`. A view cannot ask which catalog it is in. Of those with a history, take the one at the path
-- that this history last had, or else the current one.
(
    SELECT l.catalog_name FROM live l JOIN duckdb_databases() d ON d.database_name = l.catalog_name
    WHERE l.schema_name = 'system_history' AND l.bare_name = 'lineage_meta'
    ORDER BY d.path IS NOT DISTINCT FROM (
        SELECT any_value(value) FROM {{ table lineage_meta }} WHERE setting = 'path'
    ) DESC, l.catalog_name = current_database() DESC, l.catalog_name
    LIMIT 1
)
