-- The name of the column `{{ column }}`, or of the field in it at `{{ path }}`, unless that is NULL.
coalesce({{ include resolve/quoted x={{ column }} }} || {{ path }}, {{ column }})
