-- A history kept elsewhere, as a DuckLake's is, knows the database by its path. In the copy it is the history's own.
UPDATE {{ schema }}.lineage_nodes
SET binding = 'HOME', catalog_type = 'duckdb', container = 'home', address = 'home' || address[length(container) + 1:],
    vacated = list_transform(vacated, lambda v: struct_update(v, address := 'home' || v.address[length(container) + 1:]))
WHERE binding IN ('FILE', 'CATALOG') AND location = $1
