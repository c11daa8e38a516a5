-- A link only steers. Reported lineage may say so of a single pair of columns.
coalesce(subtype IN ('JOIN', 'FILTER', 'GROUP_BY', 'SORT'), false)
