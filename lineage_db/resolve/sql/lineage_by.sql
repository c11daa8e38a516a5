-- An edge with no column mapping keeps one row, with NULL for the columns.
SELECT * EXCLUDE (source_to_target_columns, target_to_source_columns, entry),
       entry.key AS {{ near }}_column_name, entry.value AS {{ far }}_column_names
FROM (
    SELECT *, unnest(list_resize(
        map_entries({{ near }}_to_{{ far }}_columns), greatest(cardinality({{ near }}_to_{{ far }}_columns), 1)
    )) AS entry
    FROM {{ table lineage }}
)
