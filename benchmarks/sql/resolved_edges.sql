-- The baseline's input: edges that already have their names, with a column map each.
CREATE TEMP TABLE resolved AS
SELECT source_object_name AS source, target_object_name AS target, target_to_source_columns AS sources
FROM system_history.lineage
