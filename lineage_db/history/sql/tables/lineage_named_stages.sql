-- Every path under the prefix counts as this one stage.
stage_name VARCHAR,
prefix VARCHAR
