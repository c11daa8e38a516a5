-- The row's bare name would call the user's `struct_pack`, if they have one.
SELECT to_json(struct_pack(*COLUMNS(*))) FROM (SELECT {{ columns }} FROM {{ table }} WHERE {{ condition }}) AS found
