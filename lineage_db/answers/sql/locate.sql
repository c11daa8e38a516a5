-- What `asked` names: no row if nothing, and no id if the history does not know it yet.
WITH args AS (SELECT $1::VARCHAR AS asked, ['TABLE', 'VIEW', 'STAGE', 'COLUMN'] AS domains, NULL::BIGINT AS moment_us),
{{ include resolve/objects }},
{{ include resolve/named objects=objects columns=columns }}
SELECT s.object_id::VARCHAR, list_concat([c.catalog_name], c.schema_path, [c.bare_name]),
       CASE WHEN s.is_column THEN c.column_text END, s.ambiguous
FROM start s JOIN chosen c ON c.is_column = s.is_column
