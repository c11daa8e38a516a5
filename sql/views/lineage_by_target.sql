-- `lineage` with one row for each target column, and the source columns that make it up.
{{ include resolve/lineage_by near=target far=source }}
