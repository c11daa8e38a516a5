"""The changes that a history has seen, one by one, with what was there before and after."""

from __future__ import annotations

from typing import NamedTuple

from lineage_db.engine.compat import Connection
from lineage_db.graph.queries import run


class Edit(NamedTuple):
    """One thing that a statement or a report changed about an object."""

    at_us: int
    object_id: str
    object_name: str
    column_name: str | None
    #: OBJECT, COLUMN or SOURCE for one that came or went; NAME, EXPRESSION or TYPE; or ROWS, for
    #: the filters and joins.
    what: str
    before: str | None
    after: str | None


def newest_edits(con: Connection, ids: list[str] | None, limit: int) -> tuple[list[Edit], int]:
    """The edits of the newest `limit` moments, newest first, and how many moments there are in all."""
    rows = run(con, "graph/edits", [ids], moment=None, recent=False, limit=limit)
    return [Edit._make(row[:-1]) for row in rows], rows[0][-1] if rows else 0


def recent_edits(con: Connection, moment_us: int | None, limit: int) -> list[Edit]:
    """Those of the week up to a moment, or up to now, that changed or dropped an object."""
    rows = run(con, "graph/edits", [None], moment=moment_us, recent=True, limit=limit)
    return [Edit._make(row[:-1]) for row in rows]
