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


class Shape(NamedTuple):
    name: str
    is_view: bool
    #: By folded name.
    columns: dict[str, Column]
    #: Why a view does not bind.
    error: str | None = None


def key_of(parts: Iterable[str]) -> str:
    """Equal for all spellings of a table's name. Folding the name in an answer gives the same."""
    return fold(display(parts))


def read_shapes(con: compat.Connection, alias: str) -> dict[str, Shape]:
    shapes = {}
    with compat.cursor(con) as side:
        outer = compat.schema_parents(side)
        for schema_oid, schema, name, listed in compat.run(side, read_sql("answers/sql/shapes"), [alias]):
            parts = (alias, *outer.get(schema_oid, ()), schema, name)
            columns, error = [Column(column, type=type_) for column, type_ in listed or ()], None
            if listed is None:
                try:
                    described = compat.run(side, f"DESCRIBE SELECT * FROM {quote(*parts)}")
                    columns = [Column(row[0], type=row[1]) for row in described]
                except duckdb.Error as failure:
                    error = first_line(failure)
            by_name = {fold(column.name): column for column in columns}
            shapes[key_of(parts)] = Shape(display(parts), listed is None, by_name, error)
    return shapes


def first_line(error: duckdb.Error) -> str:
    return scrub_error(error).partition("\n")[0].strip()
