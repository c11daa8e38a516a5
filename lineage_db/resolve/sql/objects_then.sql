-- `objects_then`: like `objects`, at `args.moment_us`; today's where that is NULL.
objects_then AS MATERIALIZED (
    SELECT * EXCLUDE (moment_us, period) REPLACE (
        coalesce(period.name, bare_name) AS bare_name,
        CASE WHEN moment_us IS NULL THEN status
             WHEN period.ended_us <= moment_us THEN 'DROPPED'
             WHEN status = 'DETACHED' THEN status
             ELSE 'ACTIVE' END AS status,
        -- Only the latest build's time is kept: before it, the one before is taken for the current one.
        CASE WHEN built_us > moment_us THEN build - 1 ELSE build END AS build
    )
    FROM (
        SELECT o.*, moment_us, list_filter(name_periods, lambda p: p.began_us <= moment_us)[-1] AS period
        FROM objects o JOIN args ON true
    )
    WHERE moment_us IS NULL OR period IS NOT NULL
)
