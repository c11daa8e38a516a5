-- Without recorded reads every column would look unused.
checks AS (
    SELECT CASE WHEN count(*) > 0 THEN true
                ELSE error('no reads are recorded: connect with record_reads=True, and run the queries first') END AS ok
    FROM {{ table lineage_read_records }} WHERE read_count > 0
)
