"""Data lineage that lives inside DuckDB.

Swap `duckdb.connect` for `lineage_db.connect`, then ask in SQL:

    SELECT * FROM get_lineage('db.t.col', 'COLUMN', 'UPSTREAM', 3)

All other names are DuckDB's, so `import lineage_db as duckdb` works too.
"""

from __future__ import annotations

from importlib import import_module
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any

__all__ = ["Connection", "LineageError", "QueryLineage", "connect", "extract", "install", "wrap"]

_HOMES = {"LineageError": "errors", "QueryLineage": "model"}
_OWN_PATH = globals()["__path__"]

if TYPE_CHECKING:
    from lineage_db.api import Connection, connect, extract, install, wrap
    from lineage_db.errors import LineageError
    from lineage_db.model import QueryLineage

    # isort: split
    from duckdb import *  # type: ignore[assignment]  # noqa: F403

else:

    def __getattr__(name: str) -> Any:
        """Everything is imported on first use."""
        if name in __all__:
            value = getattr(import_module(f"lineage_db.{_HOMES.get(name, 'api')}"), name)
        else:
            value = _from_duckdb(name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *import_module("duckdb").__all__})


def _from_duckdb(name: str) -> Any:
    if not PathFinder.find_spec(name, _OWN_PATH):  # the import system asks for our own modules here first
        duckdb = import_module("duckdb")
        if name in duckdb.__all__ or (hasattr(duckdb, name) and not name.startswith("_")):
            value = getattr(duckdb, name)
            return (callable(value) and import_module("lineage_db.api").module_function(name)) or value
        if not name.startswith("_") and PathFinder.find_spec(name, duckdb.__path__):
            return import_module(f"duckdb.{name}")
    raise AttributeError(f"module 'lineage_db' has no attribute {name!r}")
