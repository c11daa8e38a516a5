"""Finds where a page is to start, from a name that the user typed."""

from __future__ import annotations

from typing import NamedTuple

from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError
from lineage_db.graph.queries import run
from lineage_db.text.names import display, fold, split_name

_MAX_CHOICES = 8


class Start(NamedTuple):
    """An object and perhaps a column. Without an id, the object exists but the history does not have it."""

    name: str
    id: str | None
    column: str | None
    #: It is temporary, or in an attached in-memory database.
    transient: bool = False


def find(con: Connection, name: str) -> Start:
    """Resolve a name on the user's own connection, so that their USE and search path count.

    A bare name that is not on the search path will do if only one schema has it.
    """
    rows = run(con, "explorer/named", [name])
    parts = split_name(name)
    namesakes = [] if rows and rows[0][0] else run(con, "explorer/unrecorded", [list(parts[-2:])])
    if not rows:
        choices = [
            display([catalog, schema, table, *parts[1:]])
            for catalog, schema, table, _ in namesakes
            if fold(table) == fold(parts[0])
        ]
        choices = [choice for choice in choices if run(con, "explorer/named", [choice])]
        if len(choices) == 1:
            return find(con, choices[0])
        if choices:
            listed = ", ".join(choices[:_MAX_CHOICES]) + (", ..." if choices[_MAX_CHOICES:] else "")
            raise LineageError(f'"{name}" is in {len(choices)} schemas. Pass one of: {listed}')
        raise LineageError(f'no table, view, file, dataset or column is named "{name}"')
    key, column, ambiguous = rows[0]
    if ambiguous:
        raise LineageError(f'"{name}" matches more than one dataset: pass its full name, or its id')
    return Start(name, key, column, transient=any(transient for *_, transient in namesakes))
