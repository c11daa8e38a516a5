-- What `trace_lineage` gives around one name, for all of history: the rows between objects, and those
-- between their columns. In place of `distance` it has the columns' ids and the statement's.
WITH RECURSIVE
args AS (SELECT NULL::BIGINT AS moment_us, true AS with_steering),
{{ include resolve/objects }},
objects_then AS (FROM objects),
{{ include resolve/known_edges }},
mapped_edges AS (FROM usable),
reached_names AS MATERIALIZED ({{ include resolve/columns of=objects }}),
{{ include functions/all_links }},
chosen AS (
    SELECT l.source_id, l.target_id, l.source_column_id, l.target_column_id, l.subtype,
           bool_and(l.masking) AS masking, bool_and(e.indirect) AS only_steers,
           first({'edge_id': l.edge_id, 'expression': l.expression}
                 ORDER BY e.origin = 'observed' DESC, e.confidence DESC, e.event_us DESC, l.edge_id) AS best
    FROM (
        SELECT edge_id, source_id, target_id FROM usable WHERE source_id <> target_id
        UNION ALL BY NAME
        FROM links
    ) l
    JOIN {{ table lineage_unresolved }} e ON e.record_key = l.edge_id
    GROUP BY ALL
)
SELECT s.object_domain AS source_object_domain, s.shown AS source_object_name, sc.column_name AS source_column_name,
       t.object_domain AS target_object_domain, t.shown AS target_object_name, tc.column_name AS target_column_name,
       CASE WHEN t.status = 'ACTIVE' AND NOT tc.present THEN 'DROPPED' ELSE t.status END AS target_status,
       {{ include resolve/process e=e only_steers=c.only_steers text=e.query_text }} AS process,
       CASE WHEN s.status <> 'ACTIVE' THEN s.status
            WHEN e.source_build < s.build THEN 'REPLACED'
            WHEN NOT sc.present THEN 'DROPPED'
            ELSE 'ACTIVE' END AS source_status,
       c.source_id, c.target_id, s.namespace AS source_namespace, t.namespace AS target_namespace,
       CASE WHEN c.source_column_id IS NULL THEN CASE WHEN c.only_steers THEN 'INDIRECT' ELSE 'DIRECT' END
            WHEN c.subtype IN ('IDENTITY', 'TRANSFORMATION', 'AGGREGATION') THEN 'DIRECT'
            WHEN c.subtype IS NOT NULL THEN 'INDIRECT' END AS type,
       c.subtype, c.masking, c.best.expression AS expression, e.origin, e.confidence,
       c.source_column_id, c.target_column_id, e.query_id
FROM chosen c
JOIN {{ table lineage_unresolved }} e ON e.record_key = c.best.edge_id
JOIN (SELECT *, {{ include resolve/display o=o }} AS shown FROM objects o) s ON s.object_id = c.source_id
JOIN (SELECT *, {{ include resolve/display o=o }} AS shown FROM objects o) t ON t.object_id = c.target_id
LEFT JOIN reached_names sc ON sc.column_id = c.source_column_id
LEFT JOIN reached_names tc ON tc.column_id = c.target_column_id
