-- Passwords are redacted in secret_string. A temporary secret comes last, so it wins over a stored one.
SELECT lower(name), secret_string FROM duckdb_secrets() WHERE type = {{ kind }} ORDER BY persistent DESC
