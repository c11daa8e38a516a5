"""The wrapper: sees each statement of a real DuckDB connection, and changes nothing about it."""
