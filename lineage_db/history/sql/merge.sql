-- The newest version of each record wins, so batches may come in any order and any number of times.
-- Tombstones stay in the log for as long as the older versions that they cancel.
MERGE INTO {schema}.{table} AS stored
USING (
    SELECT record IS NULL AS deleted, record_key, version, unnest(from_json(record, {structure}))
    FROM (
        SELECT record_key, max(version) AS version, arg_max_null(record, version) AS record
        FROM {schema}.log_history
        WHERE record_table = '{table}' AND (version IN ({versions}) OR record IS NULL)
        GROUP BY record_key
    )
) AS logged
ON stored.record_key = logged.record_key
WHEN MATCHED AND logged.version > stored.version AND logged.deleted THEN DELETE
WHEN MATCHED AND logged.version > stored.version THEN UPDATE SET {assignments}
WHEN NOT MATCHED AND NOT logged.deleted THEN INSERT VALUES (logged.record_key, {values})
