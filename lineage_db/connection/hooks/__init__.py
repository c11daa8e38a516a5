"""The methods of a wrapped connection. Each does what DuckDB's does, and tells the session."""

from lineage_db.connection.hooks import appending, lifetime, profiling, relations, statements
from lineage_db.connection.hooks.registry import HOOKS, SESSIONS, adopt
from lineage_db.engine.compat import IS_2

if IS_2:
    from lineage_db.connection.hooks import python_relations
else:
    from lineage_db.connection.hooks import native_relations

__all__ = [
    "HOOKS",
    "SESSIONS",
    "adopt",
    "appending",
    "lifetime",
    "native_relations",
    "profiling",
    "python_relations",
    "relations",
    "statements",
]
