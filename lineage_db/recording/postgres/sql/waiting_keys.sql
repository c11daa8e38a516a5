-- The keys of those records that meet a condition on their table. They are given as a JSON list.
SELECT record_key::VARCHAR
FROM (SELECT {{ columns }} FROM (SELECT unnest(from_json({{ records }}, {{ structure }})) AS r))
WHERE {{ condition }}
