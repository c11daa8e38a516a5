-- PostgreSQL
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = {{ wait_ms }};
SET LOCAL idle_in_transaction_session_timeout = {{ silence_ms }};
-- The key is "lineage" in ASCII.
SELECT pg_advisory_xact_lock(30515169048749925)
