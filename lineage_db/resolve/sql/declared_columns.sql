-- The names of a table's columns, read from its `sql` and `column_count` in `live`. duckdb_columns() has them too,
-- but it first binds every view, even where a query needs none of its rows, and a view may read remote files.
-- Each match is one column: its name, then all up to the next comma outside quotes and up to 12 brackets.
list_transform(regexp_extract_all(
    sql,
    '(?:^(?:"[^"]*"|[^"(])*\(|, )((?:"[^"]*")+|[^ "]+) (?:"[^"]*"|''[^'']*''|[^"''(),]|\('
    || repeat('(?:"[^"]*"|''[^'']*''|[^"''()]|\(', 12) || repeat('\))*', 13), 1
)[:column_count], lambda part: {{ include resolve/unquote x=part }})
