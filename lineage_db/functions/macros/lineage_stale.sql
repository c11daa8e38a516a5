-- The tables and exported files that are older than a source, or that read one that is, in an order in
-- which to rebuild them.
(history := NULL) AS TABLE
WITH args AS MATERIALIZED (SELECT 1e9 AS max_steps, NULL::BIGINT AS moment_us)
{{ deferred }}
WITH RECURSIVE
{{ include functions/graph }},
nodes AS MATERIALIZED (
    SELECT object_id, object_domain, {{ include resolve/display o=o }} AS object_name, written_us,
           -- Views, globs and what is dropped cannot be rebuilt: their readers depend on what lies behind.
           object_domain <> 'VIEW' AND status <> 'DROPPED' AND written_us IS NOT NULL AS holds_data,
           CASE WHEN object_domain <> 'VIEW' THEN written_us WHEN build > 1 THEN built_us END AS changed_us
    FROM objects o
),
inputs(near, far) AS (
    SELECT u.source_id, u.target_id FROM usable u JOIN nodes t ON t.object_id = u.target_id AND t.holds_data
    UNION
    SELECT u.source_id, i.far
    FROM inputs i JOIN nodes s ON s.object_id = i.near AND NOT s.holds_data JOIN usable u ON u.target_id = i.near
),
feeds AS MATERIALIZED (
    SELECT i.near, i.far, 1 AS length, s.object_name AS source_name, s.changed_us > t.written_us AS is_newer
    FROM inputs i JOIN nodes s ON s.object_id = i.near JOIN nodes t ON t.object_id = i.far
    WHERE i.near <> i.far
),
start AS (SELECT far FROM feeds WHERE is_newer),
{{ include functions/breadth_first out=stale over=feeds key=far }},
-- Each wave keeps those that still wait for another. Only a cycle, and what follows it, waits for ever.
waves(node, wave, size) AS (
    SELECT node, 1, count(*) OVER () FROM stale
    UNION ALL
    SELECT f.far, max(w.wave) + 1, count(*) OVER ()
    FROM waves w JOIN feeds f ON f.near = w.node
    GROUP BY f.far
    QUALIFY count(*) OVER () < max(w.size)
),
last_waves AS MATERIALIZED (SELECT node, max(wave) AS wave FROM waves GROUP BY node),
-- Within the last wave, what follows a cycle has more ancestors than the cycle's members.
ancestors(node, ancestor) AS (
    SELECT node, node FROM last_waves WHERE wave = (SELECT max(wave) FROM last_waves)
    UNION
    SELECT f.far, a.ancestor FROM ancestors a JOIN feeds f ON f.near = a.node
),
object_gaps AS MATERIALIZED ({{ include functions/gap_list }}),
causes AS (
    SELECT f.far AS node,
           list(f.source_name ORDER BY encode(f.source_name)) FILTER (f.is_newer) AS newer_sources,
           list(f.source_name ORDER BY encode(f.source_name)) FILTER (s.node IS NOT NULL) AS stale_sources,
           flatten(list(g.gaps)) AS gaps
    FROM feeds f
    JOIN stale t ON t.node = f.far
    LEFT JOIN stale s ON s.node = f.near
    LEFT JOIN object_gaps g ON g.object_id = f.near
    GROUP BY f.far
)
SELECT row_number() OVER (ORDER BY w.wave, a.ancestry, n.written_us, n.object_name COLLATE C)::INTEGER AS rebuild_order,
       n.object_domain, n.object_name, make_timestamptz(n.written_us) AS written_at,
       coalesce(c.newer_sources, []) AS newer_sources, coalesce(c.stale_sources, []) AS stale_sources,
       list_sort(list_concat(c.gaps, g.gaps)) AS gaps, n.object_id
FROM last_waves w
JOIN nodes n ON n.object_id = w.node
JOIN causes c ON c.node = w.node
LEFT JOIN (SELECT node, count(*) AS ancestry FROM ancestors GROUP BY node) a ON a.node = w.node
LEFT JOIN object_gaps g ON g.object_id = w.node
ORDER BY 1
