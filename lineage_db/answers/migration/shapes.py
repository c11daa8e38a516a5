"""The columns of every table and view at one moment."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import duckdb

from lineage_db.engine import compat
from lineage_db.model import Column
from lineage_db.text.files import read_sql
from lineage_db.text.names import display, fold, quote
from lineage_db.text.redact import scrub_error

#: By folded name.
Columns = dict[str, Column]


class Shape(NamedTuple):
    """A table or a view, with its columns."""

    name: str
    is_view: bool
    columns: Columns
    #: Why a view does not bind.
    error: str | None = None


def key_of(parts: Iterable[str]) -> str:
    """Equal for all spellings of a table's name. Folding the name in an answer gives the same."""
    return fold(display(parts))


def read_shapes(con: compat.Connection, alias: str) -> dict[str, Shape]:
    shapes = {}
    with compat.cursor(con) as side:
        outer = compat.schema_parents(side)
        for schema_oid, schema, name, is_view in compat.run(side, read_sql("answers/sql/shapes"), [alias]):
            parts = (alias, *outer.get(schema_oid, ()), schema, name)
            try:
                shape = Shape(display(parts), is_view, describe(side, quote(*parts)))
            except duckdb.Error as failure:
                shape = Shape(display(parts), is_view, {}, first_line(failure))
            shapes[key_of(parts)] = shape
    return shapes


def describe(con: compat.Connection, source: str) -> Columns:
    """The columns of a table made from `source`, which is a name or a query in brackets. It is only bound."""
    rows = compat.run(con, f"DESCRIBE SELECT * FROM {source}")
    return {fold(name): Column(name, type=type_.replace('"NULL"', "INTEGER")) for name, type_, *_ in rows}


def first_line(error: duckdb.Error) -> str:
    return scrub_error(error).partition("\n")[0].strip()
