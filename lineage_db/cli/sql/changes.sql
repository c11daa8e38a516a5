-- The changes since $1, with the old and the new logic. `only` may narrow them.
WITH
args AS (SELECT epoch_us($1::TIMESTAMPTZ) AS since_us),
{{ include functions/logic_changes }},
listed AS (
    SELECT c.*, l.old_logic AS previous_logic, l.new_logic AS logic, l.old_type AS previous_type, l.new_type AS data_type, l.job_name
    FROM lineage_changes($1) c
    LEFT JOIN (
        SELECT l.*, n.column_name FROM logic_changes l
        LEFT JOIN ({{ include resolve/columns of=logic_changes }}) n ON n.column_id = l.column_id
        WHERE l.column_id IS NULL OR n.present
    ) l ON c.change = 'CHANGED' AND l.object_id = c.object_id AND l.column_name IS NOT DISTINCT FROM c.column_name
)
SELECT * FROM listed
{{ only }}
ORDER BY changed_at, object_name, column_name NULLS FIRST, source_object_name NULLS FIRST, source_column_name
