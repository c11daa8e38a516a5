-- `usable`: the observed edges between the current builds of objects that exist.
usable AS MATERIALIZED (
    SELECT e.record_key AS edge_id, s.object_id AS source_id, t.object_id AS target_id,
           s.object_domain <> 'STAGE' AND t.object_domain <> 'STAGE' AS has_columns
    FROM {{ table lineage_unresolved }} e
    JOIN objects s ON s.object_id = e.source_lineage_key AND s.status = 'ACTIVE'
    JOIN objects t ON t.object_id = e.target_lineage_key AND t.status = 'ACTIVE'
    WHERE {{ include resolve/is_observed }} AND coalesce(e.source_build, s.build) = s.build
)
