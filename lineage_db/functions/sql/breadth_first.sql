-- `{{ out }}(node, steps)`: the nodes reached over `{{ over }}(near, far)` from `{{ start }}.{{ key }}`,
-- each at its shortest distance, up to one step short of `args.max_steps`. A node may carry more than its
-- place: then `{{ at }}` is the place of `r.node`, and `{{ next }}` the node that link `l` leads to.
-- Every round carries all nodes seen so far, which is what ends cycles. USING KEY would do that for
-- less, but DuckDB 1.5 gets it wrong in a lateral call.
{{ out }}_rounds(node, steps, round) AS (
    SELECT {{ key }}, 0, 0 FROM {{ start }} WHERE {{ key }} IS NOT NULL
    UNION ALL
    SELECT node, min(steps), max(round) + 1
    FROM (
        SELECT node, steps, round FROM {{ out }}_rounds
        UNION ALL
        SELECT {{ next }}, r.steps + 1, r.round FROM {{ out }}_rounds r JOIN {{ over }} l ON l.near = {{ at }}
        WHERE r.steps = r.round
    ) JOIN args ON round + 1 < max_steps
    GROUP BY node
    QUALIFY max(min(steps)) OVER () = max(round) + 1
),
{{ out }} AS MATERIALIZED (SELECT node, min(steps) AS steps FROM {{ out }}_rounds GROUP BY node)
