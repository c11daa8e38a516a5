SELECT record_key::VARCHAR, to_json(found)
FROM (SELECT * EXCLUDE (version) FROM {{ schema }}.{{ table }} WHERE {{ rows }}) AS found
