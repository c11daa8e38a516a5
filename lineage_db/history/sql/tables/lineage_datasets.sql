-- What the rows of lineage_events add up to for one spelling of a dataset's name.
namespace VARCHAR,
name VARCHAR,
created_us BIGINT,
updated_us BIGINT,
-- As in lineage_jobs.
facets JSON,
-- The address of its row in lineage_nodes.
address VARCHAR,
-- The dataset that a symlink says it is: [time, namespace, name].
alias_of JSON,
-- The newest job or dataset event that describes it: [time, run_id].
declared JSON,
-- For each job that writes it, the run whose edges are in the graph.
claims JSON
