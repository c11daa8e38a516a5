-- The FROM clause of a last UNION ALL branch whose every column is made from `x`. It has no rows, but it
-- raises what `checks` raises, even over an empty history and under the caller's filter or count(*).
FROM (SELECT nullif(ok::VARCHAR, 'true') AS x FROM checks) WHERE x IS NOT NULL
