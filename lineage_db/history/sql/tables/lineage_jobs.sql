-- What the rows of lineage_events add up to for one job.
namespace VARCHAR,
name VARCHAR,
created_us BIGINT,
updated_us BIGINT,
-- For each facet name, the newest: [time, key of lineage_facets, the part that reads need].
facets JSON,
latest_run JSON,
-- The inputs and outputs of the current version.
definition JSON,
-- The newest job event, whose edges are in the graph.
declaration JSON
