-- PostgreSQL
SELECT count(*) FROM (SELECT FROM lineage_db.records WHERE version > {{ position }} LIMIT {{ many }}) AS newer
