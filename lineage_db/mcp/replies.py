"""The one shape of every tool's reply: a bounded page of rows, and what may be missing from them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from lineage_db.engine import compat
from lineage_db.graph.coverage import read_coverage
from lineage_db.remedies import remedy
from lineage_db.text.files import render

Json = dict[str, Any]

MAX_ROWS = 200
#: Of the rows' JSON in one reply, of one text, and of one list.
_MAX_CHARACTERS, _MAX_TEXT, _MAX_ITEMS = 20_000, 400, 12
_NAME_FIELDS = ("object_name", "source_object_name", "target_object_name")


def fetch(con: compat.Connection, sql: str, *parameters: object) -> list[Json]:
    result = con.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def reply(
    con: compat.Connection, rows: Sequence[Json], limit: int, offset: int, about: Iterable[str] = ()
) -> Json:
    """`about` has the full names of further objects whose gaps bear on the answer."""
    page: list[Json] = []
    size = 0
    for row in rows[offset : offset + limit]:
        shown = _bounded(row)
        size += len(json.dumps(shown))
        if page and size > _MAX_CHARACTERS:
            break
        page.append(shown)
    # The gaps are those of the whole answer, not just of this page.
    names = {*about, *(row[field] for row in rows for field in _NAME_FIELDS if row.get(field))}
    gaps = fetch(con, render("mcp/sql/gaps"), sorted(names))
    coverage = read_coverage(con)
    gaps += (
        {"code": code, "object_name": each.object_name}
        for each in coverage.objects
        if each.object_id is None and each.object_name in names  # the history has not seen it yet
        for code in each.gaps
    )
    end = offset + len(page)
    return {
        "rows": page,
        "total": len(rows),
        "next_offset": end if end < len(rows) else None,
        "gaps": [_bounded({**gap, "remedy": remedy(gap["code"])}) for gap in gaps[:_MAX_ITEMS]],
        "total_gaps": len(gaps),
        "caveat": coverage.caveat() or None,
    }


def _bounded(row: Json) -> Json:
    """Without empty fields. `masked` stays, for there NULL says that it is not known."""
    kept = (name for name, value in row.items() if value not in (None, [], ()) or name == "masked")
    return {name: _cut(row[name]) for name in kept if name != "object_id"}


def _cut(value: Any) -> Any:
    if isinstance(value, list | tuple):
        more = [f"... and {len(value) - _MAX_ITEMS} more"] * (len(value) > _MAX_ITEMS)
        return [*map(_cut, value[:_MAX_ITEMS]), *more]
    if value is None or isinstance(value, bool | int | float):
        return value
    text = str(value)
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]} ..."
