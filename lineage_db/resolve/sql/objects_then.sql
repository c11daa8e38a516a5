-- `objects_then`: like `objects`, at `args.moment_us`; today's where that is NULL.
objects_then AS MATERIALIZED (
    SELECT o.* REPLACE (
        coalesce(held.period.name, o.bare_name) AS bare_name,
        CASE WHEN a.moment_us IS NULL THEN o.status
             WHEN held.period.ended_us <= a.moment_us THEN 'DROPPED'
             WHEN o.status = 'DETACHED' THEN o.status
             ELSE 'ACTIVE' END AS status,
        -- Only the latest build's time is kept: before it, the one before is taken for the current one.
        CASE WHEN o.built_us > a.moment_us THEN o.build - 1 ELSE o.build END AS build
    )
    FROM objects o
    JOIN args a ON true
    LEFT JOIN (
        SELECT record_key, arg_max(period, period.began_us) AS period
        FROM (SELECT record_key, unnest(names) AS period FROM {{ table lineage_nodes }}) JOIN args ON true
        WHERE period.began_us <= moment_us
        GROUP BY record_key
    ) held ON held.record_key = o.object_id
    WHERE a.moment_us IS NULL OR held.record_key IS NOT NULL
)
