-- The stored node `n` is marked as raw data.
list_contains(list_transform(n.annotations, lambda a: a.kind), 'SOURCE')
