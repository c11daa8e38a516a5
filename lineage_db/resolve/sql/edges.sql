-- The stored edges, with the columns that `edges_then` has.
SELECT *, true AS is_latest, NULL::VARCHAR[] AS expressions FROM {{ table lineage_unresolved }}
