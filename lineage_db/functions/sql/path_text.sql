-- The list `{{ keys }}` as the text of a path.
coalesce(list_aggregate(list_transform({{ keys }}, lambda key: '.' || {{ include resolve/quoted x=key }}), 'string_agg', ''), '')
