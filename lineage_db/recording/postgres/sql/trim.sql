-- PostgreSQL
-- It leaves no tombstones: each replica trims its own table in the same way.
DELETE FROM lineage_db.records
WHERE record_table = %(table)s AND age < (
    SELECT age FROM lineage_db.records WHERE record_table = %(table)s AND age IS NOT NULL
    ORDER BY age DESC OFFSET %(keep)s - 1 LIMIT 1
)
