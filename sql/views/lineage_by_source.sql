-- `lineage` with one row for each source column, and the target columns that it feeds.
{{ include resolve/lineage_by near=source far=target }}
