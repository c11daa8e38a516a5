SELECT source_id, target_id, map_from_entries(list(({{ key }}, others) ORDER BY {{ key }} ASC)) AS mapping
FROM (
    SELECT source_id, target_id, {{ key }}, list({{ value }} ORDER BY {{ value }} ASC) AS others
    FROM links GROUP BY source_id, target_id, {{ key }}
)
GROUP BY source_id, target_id
