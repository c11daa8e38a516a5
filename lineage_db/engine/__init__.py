"""Asks a live DuckDB about its catalog, without disturbing the user's results or transaction."""
