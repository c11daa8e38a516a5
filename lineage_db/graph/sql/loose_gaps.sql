-- The gaps that belong to no object: statements of which not even the target is known.
SELECT code, count(*) FROM {{ table lineage_gap_records }} WHERE object_id IS NULL GROUP BY code ORDER BY code
