-- How much is known of where each live table, view and written file comes from.
(history := NULL) AS TABLE
{{ deferred }}
WITH RECURSIVE
{{ include functions/coverage }}
SELECT * EXCLUDE (object_id) FROM coverage ORDER BY object_name
