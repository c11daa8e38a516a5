"""The names of the tables, views and macros that we add to a database. Anything else there is the user's."""

from __future__ import annotations

import os
from functools import cache

HISTORY_SCHEMA = "system_history"

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def views_folder() -> str:
    """A wheel has `sql/views` inside the package; a checkout has it beside."""
    packaged = os.path.join(_PACKAGE, "resolve", "views")
    return packaged if os.path.isdir(packaged) else os.path.join(os.path.dirname(_PACKAGE), "sql", "views")


@cache
def table_names() -> frozenset[str]:
    return _names(os.path.join(_PACKAGE, "history", "sql", "tables")) | {"lineage_meta", "log_history"}


@cache
def view_names() -> frozenset[str]:
    return _names(views_folder())


@cache
def macro_names() -> frozenset[str]:
    return _names(os.path.join(_PACKAGE, "functions", "macros"))


def is_own(schema: str, name: str) -> bool:
    """Whether a table or view is one of ours. Both names are folded."""
    return schema == HISTORY_SCHEMA and (name in table_names() or name in view_names())


def _names(folder: str) -> frozenset[str]:
    return frozenset(file.removesuffix(".sql") for file in os.listdir(folder) if file.endswith(".sql"))
