-- `{{ out }}(node, steps)`: the nodes reached over `{{ over }}(near, far, length)` from `{{ start }}.{{ key }}`,
-- each at its shortest distance, while that is less than `args.max_steps`. A node may carry more than its
-- place: then `{{ at }}` is the place of `r.node`, and `{{ next }}` the node that link `l` leads to.
-- A round goes on from the nodes at the distance `round`, the least that has not had its turn. Every round
-- carries all nodes seen so far, which is what ends cycles. USING KEY would do that for less, but DuckDB 1.5
-- gets it wrong in a lateral call.
{{ out }}_rounds(node, steps, round) AS (
    SELECT {{ key }}, 0::DOUBLE, 0::DOUBLE FROM {{ start }} WHERE {{ key }} IS NOT NULL
    UNION ALL
    SELECT node, min(steps), min(CASE WHEN min(steps) > max(round) THEN min(steps) END) OVER () AS next_round
    FROM (
        SELECT node, steps, round FROM {{ out }}_rounds
        UNION ALL
        SELECT {{ next }}, r.steps + l.length, r.round FROM {{ out }}_rounds r JOIN {{ over }} l ON l.near = {{ at }}
        WHERE r.steps = r.round
    ) JOIN args ON steps < max_steps
    GROUP BY node
    QUALIFY next_round IS NOT NULL
),
{{ out }} AS (SELECT DISTINCT node, steps FROM {{ out }}_rounds WHERE steps = round)
