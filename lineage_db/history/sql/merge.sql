-- The newest version of each record wins, so batches may come in any order and any number of times.
-- Tombstones stay in the log for as long as the older versions that they cancel.
-- A record is replaced, never updated: an UPDATE would make the user's CHECKPOINT fail while any older
-- transaction lives, and takes twice as long to plan for our nested columns.
MERGE INTO {{ schema }}.{{ table }} AS stored
USING (
    SELECT record_key, max(version) AS version FROM {{ schema }}.log_history
    WHERE record_table = '{{ table }}' AND (version IN ({{ versions }}) OR record IS NULL)
    GROUP BY record_key
) AS logged
ON stored.record_key = logged.record_key
WHEN MATCHED AND logged.version > stored.version THEN DELETE;

INSERT INTO {{ schema }}.{{ table }} BY NAME
SELECT record_key, version, unnest(from_json(record, {{ structure }}))
FROM (
    SELECT record_key, max(version) AS version, arg_max_null(record, version) AS record
    FROM {{ schema }}.log_history
    WHERE record_table = '{{ table }}' AND (version IN ({{ versions }}) OR record IS NULL)
    GROUP BY record_key
) AS logged
ANTI JOIN {{ schema }}.{{ table }} AS stored USING (record_key)
WHERE record IS NOT NULL
