SELECT to_json(found) FROM (SELECT {{ columns }} FROM {{ table }} WHERE {{ condition }}) AS found
