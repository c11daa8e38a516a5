-- What `asked` names: no row if nothing, and no id if the history does not know it yet.
WITH args AS (SELECT $1::VARCHAR AS asked, ['TABLE', 'VIEW', 'STAGE', 'COLUMN', 'FIELD'] AS domains, NULL::BIGINT AS moment_us),
{{ include resolve/objects }},
{{ include resolve/named objects=objects columns=columns }}
SELECT object_id::VARCHAR, list_concat([catalog_name], schema_path, [bare_name]), tail, ambiguous FROM start
