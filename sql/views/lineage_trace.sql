-- What `trace_lineage` gives around one name, for all of history: the rows between objects, and those
-- between their columns. In place of `distance` it has the columns' ids and the statement's.
WITH RECURSIVE
args AS (SELECT NULL::BIGINT AS moment_us, true AS with_steering),
{{ include functions/graph }},
mapped_edges AS (FROM usable),
reached_names AS MATERIALIZED ({{ include resolve/columns of=objects }}),
{{ include functions/all_links }},
found AS (
    SELECT edge_id, source_id, target_id, 0 AS steps, NULL::VARCHAR AS source_path, NULL::VARCHAR AS target_path
    FROM usable WHERE source_id <> target_id
    UNION ALL BY NAME
    FROM links
),
{{ include functions/traced edges=edges }}
SELECT * EXCLUDE (steps) FROM traced
