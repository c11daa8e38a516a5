-- Every object, and the columns of the few whose names end most like $1.
WITH
objects AS MATERIALIZED (SELECT object_id, object_name FROM system_history.lineage_objects WHERE status <> 'DROPPED'),
alike AS MATERIALIZED (
    SELECT * FROM objects WHERE $1 <> ''
    ORDER BY jaro_winkler_similarity(lower(reverse(object_name)[:length($1) + 1]), lower(reverse('.' || $1))) DESC, object_name
    LIMIT 5
)
SELECT object_name, NULL FROM objects
UNION ALL
SELECT object_name, column_name FROM system_history.lineage_columns
WHERE status <> 'DROPPED' AND object_id IN (SELECT object_id FROM alike)
