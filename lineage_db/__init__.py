"""Data lineage that lives inside DuckDB.

Swap `duckdb.connect` for `lineage_db.connect`, then ask in SQL:

    SELECT * FROM get_lineage('db.t.col', 'COLUMN', 'UPSTREAM', 3)
"""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineage_db.api import Connection, connect, extract, wrap
    from lineage_db.errors import LineageError
    from lineage_db.model import QueryLineage

__all__ = ["Connection", "LineageError", "QueryLineage", "connect", "extract", "wrap"]

_HOMES = {"LineageError": "errors", "QueryLineage": "model"}


def __getattr__(name: str) -> Any:
    """Everything is imported on first use. Names that are not ours are DuckDB's."""
    if name in __all__:
        value = globals()[name] = getattr(import_module(f"lineage_db.{_HOMES.get(name, 'api')}"), name)
        return value
    if name.startswith("_") or find_spec(f"lineage_db.{name}"):
        raise AttributeError(f"module 'lineage_db' has no attribute {name!r}")
    return getattr(import_module("duckdb"), name)
