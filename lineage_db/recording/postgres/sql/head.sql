-- PostgreSQL
SELECT (SELECT max(version) FROM lineage_db.format),
       (SELECT coalesce(max(version), 0) FROM lineage_db.commits),
       EXISTS (SELECT FROM lineage_db.commits WHERE version = %(position)s),
       coalesce((SELECT delivered_us FROM lineage_db.writers WHERE writer = %(writer)s), 0),
       (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
