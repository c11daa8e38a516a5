-- The object, and perhaps the column, that $1 names, with the keys of a field in it. It need not have an edge.
WITH args AS (SELECT $1::VARCHAR AS asked, ['TABLE', 'VIEW', 'STAGE', 'COLUMN', 'FIELD'] AS domains, NULL::BIGINT AS moment_us),
{{ include resolve/objects }},
{{ include resolve/named objects=objects columns=columns }}
SELECT s.object_id::VARCHAR, {{ include resolve/display o=o }}, coalesce(c.column_name, s.tail[1]), s.tail[2:]
FROM start s
JOIN objects o ON o.object_id = s.object_id
LEFT JOIN ({{ include resolve/columns of=start }}) c ON c.column_id = s.column_id
