-- The name of row {{ o }}, quoted only where needed.
CASE WHEN {{ o }}.binding = 'NAME' THEN {{ o }}.bare_name ELSE array_to_string(list_transform(
    list_concat([{{ o }}.catalog_name], {{ o }}.schema_path, [{{ o }}.bare_name]),
    lambda part: CASE WHEN regexp_full_match(part, '[\pL_][\pL\pN_]*') THEN part
                      ELSE '"' || replace(part, '"', '""') || '"' END
), '.') END
