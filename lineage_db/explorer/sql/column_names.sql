-- The ids and names of each object's columns at `moment`, for the page to search.
WITH
args AS (SELECT {{ moment }}::BIGINT AS moment_us),
candidates AS (SELECT record_key AS object_id FROM {{ table lineage_nodes }} WHERE NOT transient)
SELECT object_id::VARCHAR, list([{{ include explorer/key x=column_id }}, column_name])
FROM ({{ include resolve/columns_then of=candidates }})
WHERE present
GROUP BY object_id
