"""Runs the SQL files that read a history."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from lineage_db.engine.compat import Connection, Row
from lineage_db.text.files import render
from lineage_db.text.names import literal


def run(
    con: Connection, file: str, parameters: Sequence[Any] | None = None, /, **fields: object
) -> list[Row]:
    """The rows of a file, named as `include` names it: `graph/nodes` is `graph/sql/nodes.sql`.

    Fields are pasted in, so a user's text goes in `parameters`. None stands for NULL.
    """
    pasted = {key: "NULL" if value is None else str(value) for key, value in fields.items()}
    package, _, name = file.rpartition("/")
    sql = render(f"{package}/sql/{name}", home="home_of_view", **pasted)
    rows: list[Row] = con.execute(sql, parameters).fetchall()
    return rows


def id_list(ids: Iterable[str]) -> str:
    """A list of ids in SQL. It is one string, which is quicker to parse than a literal for each id."""
    return f"{literal('[' + ','.join(ids) + ']')}::UUID[]"
