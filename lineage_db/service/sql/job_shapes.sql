-- Runs that stand for all of a job's versions: the first and the last of each shape.
WITH runs AS (
    SELECT run_id, {{ include graph/run_states }},
           list_sort(list_distinct(flatten(list([use.dataset_id FOR use IN inputs])))) AS input_ids,
           list_sort(list_distinct(flatten(list(written)))) AS output_ids,
           list(job_facets ORDER BY event_us) AS facet_keys
    FROM {{ table lineage_events }} WHERE job_id IN ({{ ids }}) GROUP BY run_id
)
SELECT unnest([arg_min(run_id, (time_us, run_id)), arg_max(run_id, (time_us, run_id))])::VARCHAR
FROM runs WHERE has_written OR ended_us IS NOT NULL
GROUP BY input_ids, output_ids, facet_keys
