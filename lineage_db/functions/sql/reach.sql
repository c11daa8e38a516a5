-- `{{ out }}(node, steps)`: the nodes within `max_steps` of `{{ start }}.{{ key }}`, over `{{ over }}(near, far,
-- max_steps)`. A node comes once for each length of path that leads to it, so only a short walk can count its
-- steps. A longer one leaves them at 0, and goes on to the end. `breadth_first` counts for any length, but costs more.
{{ out }}(node, steps) AS (
    SELECT {{ key }}, 0 FROM {{ start }}
    UNION
    SELECT l.far, r.steps + (l.max_steps <= 5)::INTEGER FROM {{ out }} r JOIN {{ over }} l ON l.near = r.node
    WHERE r.steps < l.max_steps
)
