-- What ended by a moment and is of no more use: the table, the key, and when it ended.
WITH RECURSIVE
dropped AS (SELECT record_key, dropped_us FROM {{ schema }}.lineage_nodes WHERE dropped_us <= {{ before_us }}),
current_edges AS (
    SELECT source_lineage_key, target_lineage_key FROM {{ schema }}.lineage_unresolved
    WHERE ended_us IS NULL OR ended_us > {{ before_us }}
),
needed(record_key) AS (
    SELECT record_key FROM {{ schema }}.lineage_nodes WHERE record_key NOT IN (SELECT record_key FROM dropped)
    UNION
    SELECT e.source_lineage_key FROM needed JOIN current_edges e ON e.target_lineage_key = needed.record_key
),
dead AS (SELECT * FROM dropped WHERE record_key NOT IN (SELECT record_key FROM needed)),
removed AS (
    SELECT record_key, ended_us FROM {{ schema }}.lineage_unresolved
    WHERE ended_us <= {{ before_us }}
       OR target_lineage_key IN (SELECT record_key FROM dead)
       OR source_lineage_key IN (SELECT record_key FROM dead)
)
SELECT 'lineage_nodes', record_key::VARCHAR, dropped_us FROM dead
UNION ALL
SELECT 'lineage_unresolved', record_key::VARCHAR, ended_us FROM removed
UNION ALL
SELECT 'lineage_past_statements', record_key::VARCHAR, NULL FROM {{ schema }}.lineage_past_statements
WHERE ended_us <= {{ before_us }}
   OR edge_id NOT IN (SELECT record_key FROM {{ schema }}.lineage_unresolved EXCEPT SELECT record_key FROM removed)
UNION ALL
SELECT 'lineage_logic_versions', record_key::VARCHAR, NULL FROM {{ schema }}.lineage_logic_versions
WHERE object_id NOT IN (SELECT record_key FROM needed)
UNION ALL
SELECT 'lineage_gap_records', record_key::VARCHAR, NULL FROM {{ schema }}.lineage_gap_records
WHERE object_id IN (SELECT record_key FROM dead) OR (object_id IS NULL AND scope IS NULL AND event_us <= {{ before_us }})
