-- The field flows between the objects with the ids $1, or all if that is NULL, by the ends of their column flow.
WITH flows AS (
    SELECT source_lineage_key, target_lineage_key, unnest(field_flows) AS f FROM {{ table lineage_unresolved }}
    WHERE ended_us IS NULL AND ($1::UUID[] IS NULL OR target_lineage_key IN (SELECT unnest($1::UUID[])))
),
ends AS (SELECT unnest([source_lineage_key, target_lineage_key]) AS object_id FROM flows),
names AS MATERIALIZED ({{ include resolve/columns of=ends }})
SELECT DISTINCT s.object_id::VARCHAR, t.object_id::VARCHAR, s.column_name, t.column_name, f.subtype,
       f.source_path, f.target_path, f.use
FROM flows JOIN names s ON s.column_id = f.source_id JOIN names t ON t.column_id = f.target_id
ORDER BY 6, 7, 8
