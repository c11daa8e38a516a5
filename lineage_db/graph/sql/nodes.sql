-- The objects whose ids are in $1, or all if that is NULL, as they were at `moment`.
WITH
args AS (SELECT {{ moment }}::BIGINT AS moment_us),
{{ include resolve/objects }},
{{ include resolve/objects_then }}
SELECT o.object_id::VARCHAR, o.object_domain, {{ include resolve/display o=o }} AS shown, o.namespace,
       CASE WHEN o.binding = 'NAME' THEN [] ELSE list_concat([o.catalog_name], o.schema_path, [o.bare_name]) END,
       n.location,
       CASE WHEN {{ detailed }} THEN list_sort([(c.position, c.name, c.type) FOR c IN n.columns IF c.position IS NOT NULL])
            ELSE [] END,
       o.status, o.build, coalesce(n.built_us, 0), n.dropped_us, n.written_us
FROM objects_then o
JOIN {{ table lineage_nodes }} n ON n.record_key = o.object_id
WHERE $1::UUID[] IS NULL OR o.object_id IN (SELECT unnest($1::UUID[]))
ORDER BY shown, o.namespace, o.status, o.object_id
