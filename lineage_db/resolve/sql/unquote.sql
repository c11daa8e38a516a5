CASE WHEN starts_with({{ x }}, '"') THEN replace({{ x }}[2:-2], '""', '"') ELSE trim({{ x }}) END
