"""What a change to an object or a column would reach, as `lineage_impact` answers it."""

from __future__ import annotations

from lineage_db.engine.compat import Connection
from lineage_db.explorer.page import Json
from lineage_db.graph.queries import run
from lineage_db.text.names import quote


def read_impact(con: Connection, object_id: str, column: str, field: str) -> list[Json]:
    """One for each object or reader, nearest first, with the effect on each of its columns.

    `column` is empty for the whole object. `field` is a path such as `.user.email`, or empty.
    """
    name = f"{object_id}.{quote(column)}{field}" if column else object_id
    fields = ("id", "name", "distance", "effect", "columns")
    return [dict(zip(fields, row, strict=True)) for row in run(con, "explorer/impact", [name])]
