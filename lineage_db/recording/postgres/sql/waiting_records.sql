-- A JSON list of records, as their table would give them: no field is missing, and none is a later release's.
SELECT to_json(from_json({{ records }}, {{ structure }}))
