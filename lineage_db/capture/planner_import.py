"""Imports the planner while DuckDB works, which frees the GIL. It takes as long as a small pipeline."""

from __future__ import annotations

import sys
import threading
from contextlib import suppress
from importlib import import_module

_MODULES = ("lineage_db.planner", "sqlglot.dialects.duckdb")


def is_due() -> bool:
    """False also while the program itself imports sqlglot, when the thread would wait for its caller."""
    return "sqlglot" not in sys.modules


def start() -> threading.Thread | None:
    """Join it before the statement returns, so that the program never forks beside a half-done import."""
    thread = threading.Thread(target=_import, name="lineage_db planner import")
    try:
        thread.start()
    except RuntimeError:  # the interpreter is shutting down, or has no threads
        return None
    return thread


def _import() -> None:
    with suppress(Exception):  # whoever needs the planner gets the error
        for name in _MODULES:
            import_module(name)
