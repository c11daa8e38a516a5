-- A history kept elsewhere knows the database by its path. In the copy it is the history's own.
UPDATE {schema}.lineage_nodes
SET binding = 'HOME', container = 'home', address = 'home' || address[length(container) + 1:],
    vacated = list_transform(vacated, lambda v: struct_update(v, address := 'home' || v.address[length(container) + 1:]))
WHERE binding = 'FILE' AND location = $1
