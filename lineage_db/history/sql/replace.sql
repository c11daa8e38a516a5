-- Like merge.sql, for changes that are known to be the newest, and have one version.
DELETE FROM {{ schema }}.{{ table }} WHERE record_key IN ({{ keys }});

INSERT INTO {{ schema }}.{{ table }} BY NAME
SELECT record_key, version, unnest(from_json(record, {{ structure }}))
FROM {{ schema }}.log_history
WHERE version = {{ version }} AND record_table = '{{ table }}' AND record IS NOT NULL
