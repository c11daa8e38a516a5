-- A column's name after its object's, as `name` parameters take it. The object's alone if it is NULL.
{{ object }} || coalesce('.' || CASE WHEN regexp_full_match({{ column }}, '[\pL_][\pL\pN_]*') THEN {{ column }}
                                     ELSE '"' || replace({{ column }}, '"', '""') || '"' END, '')
