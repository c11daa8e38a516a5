"""Finds objects and columns by a part of their name. `ui/src/data/search.ts` is its twin in a saved page."""

from __future__ import annotations

import heapq
from collections.abc import Iterator

from lineage_db.engine.compat import Connection
from lineage_db.explorer.atlas import Atlas
from lineage_db.explorer.queries import Json, run

_LIMIT = 30


def search(con: Connection, atlas: Atlas, text: str) -> list[Json]:
    """Whole names come first, then beginnings; objects before columns; short before long."""
    text = text.strip().lower()
    if not text:
        return []
    return [
        {**atlas.places[key].summary(), "column": {"id": column, "name": name} if column else None}
        for *_, name, _, key, column in heapq.nsmallest(_LIMIT, _matches(con, atlas, text))
    ]


def _matches(con: Connection, atlas: Atlas, text: str) -> Iterator[tuple[int, bool, int, str, str, str, str]]:
    for place in atlas.places.values():
        if text in place.label.lower() or text in place.name.lower():
            rank = (
                0
                if f".{place.name.lower()}".endswith(f".{text}") and "." in text
                else _rank(place.label, text)
            )
            yield rank, False, len(place.label), place.label, place.name, place.id, ""
    # In `orders.amount`, what comes before the last dot narrows down the object.
    owner, _, tail = text.rpartition(".")
    for name, holders in run(con, "search_columns", [tail], moment=atlas.moment_us):
        for key, column in holders:
            if (holder := atlas.places.get(key)) is None:
                continue
            if text in name.lower():
                yield _rank(name, text), True, len(name), name, holder.name, key, column
            elif owner in holder.label.lower() or holder.name.lower().endswith(owner):
                whole = owner == holder.label.lower() or f".{holder.name.lower()}".endswith(f".{owner}")
                yield _rank(name, tail) + (not whole), True, len(name), name, holder.name, key, column


def _rank(name: str, text: str) -> int:
    name = name.lower()
    return 0 if name == text else 1 if name.startswith(text) else 2 if text in name else 3
