-- `routes`: the best way from `departures(walker, object_id, column_id, column_name, present)` to each column
-- or object that it leads to, for each walker. A way has the highest grade of its links; the best has the
-- lowest grade, and then the fewest steps. Its lists are in the order walked.
walk_start AS (SELECT DISTINCT object_id, true AS is_column FROM departures),
{{ include functions/walk start=walk_start columns=columns_then links=graded_links }},
route_start AS MATERIALIZED (SELECT DISTINCT {'walker': walker, 'place': column_id, 'grade': 0} AS node FROM departures),
{{ include functions/breadth_first start=route_start key=node over=column_links out=passed at=r.node.place next={'walker':r.node.walker,'place':l.far,'grade':greatest(r.node.grade,l.grade)} }},
arrivals AS MATERIALIZED (
    SELECT r.node AS parent, {'walker': r.node.walker, 'place': l.far, 'grade': greatest(r.node.grade, l.grade)} AS node,
           r.steps + 1 AS steps, l.expression
    FROM passed r JOIN column_links l ON l.near = r.node.place
),
visited AS MATERIALIZED (
    SELECT column_id AS place, object_id, column_name, present FROM departures
    UNION
    SELECT p.part, p.object_id, c.column_name, p.present
    FROM parts p LEFT JOIN reached_names c ON c.column_id = p.part
    WHERE p.part IN (SELECT node.place FROM arrivals)
),
places AS MATERIALIZED (
    SELECT v.place, v.object_id, o.object_domain, o.object_name, v.column_name,
           {{ include functions/label object=o.object_name column=v.column_name }} AS label,
           CASE WHEN o.status = 'ACTIVE' AND NOT v.present THEN 'DROPPED' ELSE o.status END AS status,
           o.status AS object_status,
           list_transform(coalesce(g.codes, []), lambda code: code || ': ' || o.object_name) AS gaps
    FROM visited v
    JOIN (
        SELECT object_id, object_domain, status, {{ include resolve/display o=k }} AS object_name
        FROM objects_then k WHERE object_id IN (SELECT object_id FROM visited)
    ) o ON o.object_id = v.object_id
    LEFT JOIN (
        SELECT v.place, list(DISTINCT g.code) AS codes
        FROM visited v JOIN gaps g ON g.object_id = v.object_id
        WHERE g.column_id IS NULL OR v.place IN (g.column_id, g.object_id)
        GROUP BY v.place
    ) g ON g.place = v.place
),
last_hops AS MATERIALIZED (
    SELECT a.parent, a.node, a.expression, p.label, p.object_name, p.gaps
    FROM (
        SELECT a.* FROM arrivals a JOIN places p ON p.place = a.parent.place
        LEFT JOIN route_start s ON s.node = a.node
        WHERE s.node IS NULL
        QUALIFY row_number() OVER (
            PARTITION BY a.node ORDER BY a.steps, p.column_name IS NULL, p.label, a.parent.grade, a.expression
        ) = 1
    ) a JOIN places p ON p.place = a.node.place
),
ways(node, steps, path, object_path, expressions, gaps) AS (
    -- A gap is about where an object comes from, so the first one's lie only on a way upstream.
    SELECT s.node, 0, [p.label], [p.object_name], []::VARCHAR[], CASE WHEN upstream THEN p.gaps ELSE [] END
    FROM route_start s JOIN places p ON p.place = s.node.place JOIN args ON true
    UNION ALL
    SELECT h.node, w.steps + 1, w.path || [h.label],
           CASE WHEN w.object_path[-1] = h.object_name THEN w.object_path ELSE w.object_path || [h.object_name] END,
           CASE WHEN h.expression IS NULL THEN w.expressions ELSE w.expressions || [h.expression] END,
           w.gaps || h.gaps
    FROM ways w JOIN last_hops h ON h.parent = w.node
),
routes AS MATERIALIZED (
    SELECT w.node.walker AS walker, w.node.grade AS grade, w.steps, w.path, w.object_path, w.expressions,
           list_sort(list_distinct(w.gaps)) AS gaps, len(p.gaps) > 0 AS has_gap, p.* EXCLUDE (gaps)
    FROM ways w JOIN places p ON p.place = w.node.place
    QUALIFY w.node.grade = min(w.node.grade) OVER (PARTITION BY w.node.walker, w.node.place)
)
