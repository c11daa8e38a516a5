-- Like `columns`, at `args.moment_us`.
SELECT record_key AS object_id, c.column_id,
       CASE WHEN moment_us IS NULL THEN c.name ELSE period.name END AS column_name,
       coalesce(period.ended_us > moment_us, period.ended_us IS NULL) AS present,
       c.retired AND NOT present AS retired
FROM (
    SELECT record_key, c, moment_us,
           list_filter(c.names, lambda p: coalesce(p.began_us <= moment_us, true))[-1] AS period
    FROM (
        SELECT record_key, unnest(columns) AS c FROM {{ table lineage_nodes }}
        WHERE record_key IN (SELECT object_id FROM {{ of }})
    ) JOIN args ON true
)
WHERE period IS NOT NULL
