-- An OpenLineage event, without its facets. record_key is a hash of all that it says, and it never changes.
-- RUN, JOB or DATASET. An event of the last two kinds is a run of its own.
kind VARCHAR,
event_type VARCHAR,
event_us BIGINT,
run_id UUID,
job_id UUID,
job_namespace VARCHAR,
job_name VARCHAR,
streaming BOOLEAN,
parent_run_id UUID,
parent_job_id UUID,
-- Keys of lineage_facets. `envelope` has the producer and the schema's URL.
envelope UUID,
run_facets UUID,
job_facets UUID,
inputs STRUCT(dataset_id UUID, namespace VARCHAR, name VARCHAR, facets UUID, usage_facets UUID)[],
outputs STRUCT(dataset_id UUID, namespace VARCHAR, name VARCHAR, facets UUID, usage_facets UUID)[],
-- The outputs, and the datasets that the job's `lineage` facet feeds.
written UUID[]
