"""The page with its data inside, to save or to show in a notebook."""

from __future__ import annotations

import heapq
from collections.abc import Collection

from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError
from lineage_db.explorer import page, revisions
from lineage_db.explorer.atlas import Atlas
from lineage_db.explorer.queries import Json, run
from lineage_db.explorer.records import outline, read_objects

#: How many earlier moments go in, and the number of objects in a history above which none do.
_MOMENTS, _MAX_OBJECTS_FOR_MOMENTS = 6, 500


def write_html(con: Connection, name: str | None = None, *, limit: int | None = None) -> str:
    """All lineage, or all that is upstream or downstream of `name`; at most the nearest `limit` objects."""
    start = None if name is None else find(con, name)
    with con.cursor() as cursor:
        revision = revisions.current(cursor)
        is_small = len(revision.atlas(cursor, None).places) <= _MAX_OBJECTS_FOR_MOMENTS
        moments = revision.moments(cursor, _MOMENTS) if is_small else []
        # Most objects are the same at every moment, and are stored once.
        objects: list[Json] = []
        positions: dict[str, int] = {}
        states = []
        for moment_us in (None, *moments):
            atlas = revision.atlas(cursor, moment_us)
            chosen = _choose(atlas, start["id"] if start else None, limit)
            if moment_us is not None and not any(atlas.places[key].degree for key in chosen):
                continue
            held = []
            for record in read_objects(cursor, atlas, revision.marks, chosen, chosen):
                held.append(positions.setdefault(page.to_json(record), len(objects)))
                if held[-1] == len(objects):
                    objects.append(record)
            states.append({"moment": moment_us, "objects": held, **outline(atlas, chosen)})
    gaps = [] if start else revision.marks.gaps.get(None, [])
    data = {"title": revision.title, "start": start, "gaps": gaps, "objects": objects, "states": states}
    return page.render(revision.title, data)


def find(con: Connection, name: str) -> Json:
    """On the user's own connection, so that their USE and search path count."""
    rows = run(con, "named", [name])
    if not rows:
        raise LineageError(f'no table, view, file, dataset or column is named "{name}"')
    key, column, ambiguous = rows[0]
    if ambiguous:
        raise LineageError(f'"{name}" matches more than one dataset: pass its full name, or its id')
    return {"id": key or "", "column": column}


def _choose(atlas: Atlas, start: str | None, limit: int | None) -> Collection[str]:
    if start is None:
        if limit is None or len(atlas.places) <= limit:
            return atlas.places
        start = atlas.latest(atlas.places)
    if start is None or start not in atlas.places:
        return {}
    distances = atlas.reach(start, "up")
    for key, distance in atlas.reach(start, "down").items():
        distances.setdefault(key, distance)
    return dict.fromkeys(heapq.nsmallest(limit or len(distances), distances, key=distances.__getitem__))
