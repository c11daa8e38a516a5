-- The object, and perhaps the column, that a typed name stands for.
WITH
args AS MATERIALIZED (
    SELECT ?::VARCHAR AS asked, ['TABLE', 'VIEW', 'STAGE', 'COLUMN'] AS domains, NULL::BIGINT AS moment_us
),
{{ include resolve/objects }},
{{ include resolve/named objects=objects columns=columns }}
SELECT object_id::VARCHAR AS id, {{ include explorer/key x=column_id }} AS "column", ambiguous FROM start
