"""Data lineage that lives inside DuckDB."""
