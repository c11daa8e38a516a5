"""Runs the explorer's SQL files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from lineage_db.engine.compat import Connection, Row
from lineage_db.resolve.assembly import assemble
from lineage_db.text.files import read_sql
from lineage_db.text.names import literal

#: A part of the page's data. `ui/src/data/types.ts` has the shapes.
Json = dict[str, Any]


def run(
    con: Connection, name: str, parameters: Sequence[Any] | None = None, /, **fields: object
) -> list[Row]:
    """Fields are pasted in, so a user's text goes in `parameters`. None stands for NULL."""
    pasted = {key: "NULL" if value is None else str(value) for key, value in fields.items()}
    sql = assemble(
        read_sql(f"explorer/sql/{name}"), "system_history.{}".format, home="home_of_view", **pasted
    )
    rows: list[Row] = con.execute(sql, parameters).fetchall()
    return rows


def id_list(ids: Iterable[str]) -> str:
    """One string, which the wrapper and the parser read faster than a literal for each id."""
    return f"{literal('[' + ','.join(ids) + ']')}::UUID[]"
