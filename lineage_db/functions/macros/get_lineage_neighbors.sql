-- The first hop of `get_lineage`, both ways: one row for each adjacent object, with its column map.
(name, domain, history := NULL) AS TABLE
WITH args AS MATERIALIZED (
    SELECT name::VARCHAR AS asked, upper(domain::VARCHAR) AS asked_domain,
           CASE WHEN asked_domain = 'TABLE' THEN ['TABLE', 'VIEW'] ELSE [asked_domain] END AS domains,
           NULL::BIGINT AS moment_us
)
{{ deferred }}
WITH
{{ include resolve/objects }},
{{ include resolve/named objects=objects columns=columns }},
checks AS (
    SELECT CASE
        WHEN coalesce(asked_domain, '') NOT IN ('TABLE', 'VIEW', 'STAGE', 'COLUMN')
            THEN error('domain must be TABLE, VIEW, STAGE or COLUMN')
        {{ include functions/check_name what=lower(asked_domain) }}
        ELSE true END AS ok
    FROM resolved
),
{{ include resolve/active_edges }},
adjacent AS MATERIALIZED (
    SELECT u.*, u.target_id = s.object_id AS upstream FROM usable u JOIN start s ON s.object_id IN (u.source_id, u.target_id)
),
mapped_edges AS MATERIALIZED (SELECT * FROM adjacent WHERE has_columns),
mapped_objects AS (SELECT unnest([source_id, target_id]) AS object_id FROM mapped_edges),
reached_names AS MATERIALIZED ({{ include resolve/columns of=mapped_objects }}),
links AS (
    SELECT l.* FROM ({{ include resolve/named_links }}) l
    JOIN start s ON NOT s.is_column OR s.column_id IN (l.source_column_id, l.target_column_id)
),
maps AS ({{ include resolve/column_map key=source_name value=target_name }}),
newest AS (
    SELECT a.source_id, a.target_id, a.upstream,
           arg_min({{ include resolve/statement }}, {{ include resolve/age }}) AS statement,
           bool_and(e.indirect) AS only_steers
    FROM adjacent a JOIN {{ table lineage_unresolved }} e ON e.record_key = a.edge_id
    GROUP BY ALL
)
SELECT * FROM (
    SELECT CASE WHEN n.upstream THEN 'UPSTREAM' ELSE 'DOWNSTREAM' END AS direction,
           o.object_domain, {{ include resolve/display o=o }} AS object_name,
           coalesce(m.mapping, map()) AS source_to_target_columns,
           {{ include resolve/process e=n.statement only_steers=n.only_steers text=NULL }} AS process,
           coalesce(g.gaps, []) AS gaps, o.object_id
    FROM newest n
    JOIN start s ON true
    JOIN objects o ON o.object_id = CASE WHEN n.upstream THEN n.source_id ELSE n.target_id END
    LEFT JOIN maps m ON m.source_id = n.source_id AND m.target_id = n.target_id
    LEFT JOIN ({{ include functions/gap_list }}) g ON g.object_id = n.target_id
    WHERE NOT s.is_column OR m.mapping IS NOT NULL OR g.gaps IS NOT NULL
    UNION ALL
    SELECT x, x, x, x::MAP(VARCHAR, VARCHAR[]), x::JSON, x::VARCHAR[], x::UUID {{ include functions/refusal }}
)
ORDER BY 1 DESC, 3
