-- The gaps of each object that has any, written `CODE: object`.
SELECT o.object_id, list_sort(list(DISTINCT g.code || ': ' || {{ include resolve/display o=o }})) AS gaps
FROM {{ table lineage_gap_records }} g JOIN objects o ON o.object_id = g.object_id
GROUP BY o.object_id
