-- The graph that `trace_lineage` walks: `objects_then` and `usable`.
{{ include resolve/objects }},
{{ include resolve/objects_then }},
{{ include resolve/known_edges }}
