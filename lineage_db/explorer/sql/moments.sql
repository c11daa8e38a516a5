-- The moments at which edges or names changed, as far back as `as_of` reaches: the `limit` whose
-- state lasted longest. The latest change is left out, since its state is today's.
WITH
periods AS (
    SELECT p.began_us, p.ended_us FROM (SELECT unnest(periods) AS p FROM {{ table lineage_unresolved }})
    UNION ALL
    SELECT p.began_us, p.ended_us FROM (SELECT unnest(names) AS p FROM {{ table lineage_nodes }} WHERE NOT transient)
    UNION ALL
    SELECT p.began_us, p.ended_us
    FROM (SELECT unnest(c.names) AS p FROM (SELECT unnest(columns) AS c FROM {{ table lineage_nodes }} WHERE NOT transient))
),
changes AS (SELECT DISTINCT unnest([began_us, ended_us]) AS moment_us FROM periods),
longest AS (
    SELECT moment_us, lead(moment_us) OVER (ORDER BY moment_us) - moment_us AS lasted_us
    FROM changes
    WHERE moment_us >= (
        SELECT coalesce(max(value)::BIGINT, 0) FROM {{ table lineage_meta }} WHERE setting = 'vacuumed_us'
    )
    QUALIFY lasted_us IS NOT NULL
    ORDER BY lasted_us DESC, moment_us
    LIMIT {{ limit }}
)
SELECT moment_us FROM longest ORDER BY moment_us
