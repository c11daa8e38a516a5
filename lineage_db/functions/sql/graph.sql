-- The graph that `trace_lineage` walks, as it is today: `objects_then` and `usable`.
{{ include resolve/objects }},
objects_then AS (FROM objects),
{{ include resolve/known_edges }}
