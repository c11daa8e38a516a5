-- Every recorded table, view and stage.
WITH {{ include resolve/objects }}
SELECT o.object_id, o.namespace, o.object_domain, {{ include resolve/display o=o }} AS object_name, o.status, o.build,
       make_timestamptz(o.built_us) AS built_at,
       make_timestamptz(o.written_us) AS written_at,
       make_timestamptz(o.dropped_us) AS dropped_at
FROM objects o
