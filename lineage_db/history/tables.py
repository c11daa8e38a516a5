"""The record tables. Each file of `sql/tables/` lists the columns of one; the rest follows from that."""

from __future__ import annotations

import os
import re
from functools import cache

from lineage_db.text.files import PACKAGE, read_sql, render

#: Raise it, and add a step to `migration.py`, when a released table changes its meaning or shape.
FORMAT_VERSION = 2
SCHEMA = "system_history"


@cache
def record_tables() -> dict[str, dict[str, str]]:
    """For each table, the types of its own columns."""
    names = sorted(os.listdir(os.path.join(PACKAGE, "history", "sql", "tables")))
    tables = [name.removesuffix(".sql") for name in names]
    return {table: _columns(read_sql(f"history/sql/tables/{table}")) for table in tables}


def sql(name: str, **fields: object) -> str:
    """A file of `sql/`, with its fields filled in."""
    return render(f"history/sql/{name}", **fields)


def _columns(declaration: str) -> dict[str, str]:
    # A column starts a line; the lines that continue it are indented, or close a bracket.
    text = re.sub(r"--.*", "", declaration)
    columns = (" ".join(column.split()).rstrip(",") for column in re.split(r"\n(?=\w)", text))
    return dict(column.split(" ", 1) for column in columns if column)
