-- The strict answer: what was seen to run, between objects and columns that exist today.
(name, domain, direction, distance := 5, history := NULL) AS TABLE
WITH RECURSIVE
args AS MATERIALIZED (
    SELECT name::VARCHAR AS asked,
           upper(domain::VARCHAR) AS asked_domain,
           CASE WHEN asked_domain = 'TABLE' THEN ['TABLE', 'VIEW'] ELSE [asked_domain] END AS domains,
           CASE upper(direction::VARCHAR) WHEN 'UPSTREAM' THEN true WHEN 'DOWNSTREAM' THEN false END AS upstream,
           try_cast(distance AS DOUBLE) AS max_steps,
           NULL::BIGINT AS moment_us
),
{{ include resolve/objects }},
{{ include resolve/named objects=objects columns=columns }},
checks AS (
    SELECT CASE
        WHEN coalesce(asked_domain, '') NOT IN ('TABLE', 'VIEW', 'STAGE', 'COLUMN')
            THEN error('domain must be TABLE, VIEW, STAGE or COLUMN')
        {{ include functions/check_direction }}
        WHEN coalesce(max_steps, 0) NOT IN (1, 2, 3, 4, 5) THEN error('distance must be a whole number from 1 to 5')
        {{ include functions/check_name what=lower(asked_domain) }}
        ELSE true END AS ok
    FROM args
),
{{ include resolve/active_edges }},
{{ include functions/walk columns=columns links=value_links }},
newest AS (
    SELECT f.*, e.query_id, e.query_kind, e.lineage_kind, e.event_us, e.job_namespace, e.job_name, e.run_id,
           bool_and(e.indirect) OVER pair AS only_steers
    FROM found f JOIN {{ table lineage_unresolved }} e ON e.record_key = f.edge_id
    WINDOW pair AS (PARTITION BY f.source_id, f.target_id, f.source_column_id, f.target_column_id)
    QUALIFY row_number() OVER (pair ORDER BY e.event_us DESC, f.edge_id) = 1
)
SELECT * FROM (
    SELECT n.steps::INTEGER AS distance,
           s.object_domain AS source_object_domain,
           {{ include resolve/display o=s }} AS source_object_name,
           sc.column_name AS source_column_name,
           t.object_domain AS target_object_domain,
           {{ include resolve/display o=t }} AS target_object_name,
           tc.column_name AS target_column_name,
           t.status AS target_status,
           {{ include resolve/process e=n only_steers=n.only_steers text=NULL }} AS process
    FROM newest n
    JOIN objects s ON s.object_id = n.source_id
    JOIN objects t ON t.object_id = n.target_id
    LEFT JOIN reached_names sc ON sc.column_id = n.source_column_id
    LEFT JOIN reached_names tc ON tc.column_id = n.target_column_id
    UNION ALL
    SELECT x::INTEGER, x, x, x, x, x, x, x, x::JSON {{ include functions/refusal }}
)
ORDER BY 1, 6, 7, 3, 4
