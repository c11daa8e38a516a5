-- `unknown_links`: links for what may flow unseen, from all that a source has, through a junction, to all that the
-- target's `gaps` cover. A possible edge has them, and so has any edge for whose gap `g` this holds: `{{ hides }}`.
parts AS (
    SELECT object_id, column_id AS part, column_name, present FROM reached_names
    UNION ALL
    SELECT object_id, object_id, NULL, true FROM mapped_objects
),
unknown_links AS (
    SELECT edge_id, source_id, target_id, is_possible, 0.5::DOUBLE AS length,
           CASE WHEN is_source THEN part ELSE junction END AS from_node,
           CASE WHEN is_source THEN junction ELSE part END AS to_node
    FROM (
        SELECT *, unnest([source_id, target_id]) AS object_id, unnest([true, false]) AS is_source
        FROM (
            SELECT edge_id, source_id, target_id, origin = 'possible' AS is_possible, md5(edge_id::VARCHAR)::UUID AS junction,
                   list(g.column_id) AS covered, bool_or(g.column_id IS NULL) AS covers_all
            FROM edge_facts e LEFT JOIN {{ gaps }} g ON g.object_id = e.target_id
            WHERE origin = 'possible' OR source_id <> target_id AND {{ hides }}
            GROUP BY edge_id, source_id, target_id, origin
        )
    ) e JOIN parts p ON p.object_id = e.object_id
    WHERE is_source OR present AND (covers_all OR list_contains(covered, part) OR is_possible AND part = target_id)
)
