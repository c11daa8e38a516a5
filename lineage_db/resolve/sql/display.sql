-- The qualified name of row {{ o }}.
list_aggregate(CASE WHEN {{ o }}.binding = 'NAME' THEN [{{ o }}.bare_name] ELSE list_transform(
    list_concat([{{ o }}.catalog_name], {{ o }}.schema_path, [{{ o }}.bare_name]),
    lambda part: {{ include resolve/quoted x=part }}
) END, 'string_agg', '.')
