INSERT INTO {{ schema }}.log_history
SELECT version, record_table, record_key::UUID, nullif(record, '')
FROM {{ rows }} AS batch (version, record_table, record_key, record)
