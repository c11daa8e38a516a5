"""The methods of a wrapped connection. Each does what DuckDB's does, and tells the session."""

from lineage_db.engine.compat import IS_2
from lineage_db.wrapper import appending, execute, frames, lifetime, profiling, relations
from lineage_db.wrapper.registry import HOOKS, adopt

if IS_2:
    from lineage_db.wrapper import python_relations
else:
    from lineage_db.wrapper import native_relations

__all__ = [
    "HOOKS",
    "adopt",
    "appending",
    "execute",
    "frames",
    "lifetime",
    "native_relations",
    "profiling",
    "python_relations",
    "relations",
]
