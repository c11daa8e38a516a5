-- A table's records as rows of the log, numbered for paging.
CREATE TEMP TABLE earlier_{{ table }} AS
SELECT row_number() OVER () AS number, version, '{{ table }}' AS record_table, record_key::VARCHAR AS record_key,
       to_json(found)::VARCHAR AS record
FROM {{ schema }}.{{ table }} AS found
