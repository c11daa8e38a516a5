-- The stored plans. Their text comes along only if there are few.
SELECT record_key::VARCHAR, release, CASE WHEN (SELECT count(*) FROM {{ schema }}.lineage_plans) <= {{ few }} THEN plan END
FROM {{ schema }}.lineage_plans
