-- A column's name after its object's, as `name` parameters take it. The object's alone if it is NULL.
{{ object }} || coalesce('.' || {{ include resolve/quoted x={{ column }} }}, '')
