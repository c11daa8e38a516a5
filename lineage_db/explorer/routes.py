"""The page and its data, for any HTTP server. The routes under `data/` are private to the page."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

import duckdb

from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError
from lineage_db.explorer import page, revisions
from lineage_db.explorer.atlas import Atlas
from lineage_db.explorer.queries import Json
from lineage_db.explorer.records import outline, read_objects
from lineage_db.explorer.revisions import Revision
from lineage_db.explorer.search import search

Query = dict[str, str]
Response = tuple[int, str, bytes]

_MAX_IDS, _MAX_LISTED, _MOMENTS = 200, 100, 100


def respond(con: Connection, path: str, query: Query) -> Response:
    """Answer a GET of `path`, counted from where the page is mounted, with status, content type and body."""
    path = path.strip("/")
    if not path:
        return the_page()
    if path not in _ROUTES:
        return failure(404, "there is no such page")
    try:
        with con.cursor() as cursor:
            return _json(200, _ROUTES[path](cursor, revisions.current(cursor), query))
    except LineageError as error:
        return failure(400, str(error))
    except duckdb.Error as error:
        return failure(500, str(error))


def the_page() -> Response:
    return 200, "text/html; charset=utf-8", page.render("lineage_db", None).encode()


def failure(status: int, message: str) -> Response:
    """The page shows the message."""
    return _json(status, {"error": message})


def _json(status: int, value: object) -> Response:
    return status, "application/json", page.to_json(value).encode()


def _atlas(con: Connection, revision: Revision, query: Query) -> Atlas:
    moment = query.get("at")
    if moment and not (moment.isascii() and moment.isdigit() and len(moment) <= 18):
        raise LineageError("at must be a number of microseconds since 1970")
    return revision.atlas(con, int(moment) if moment else None)


def _about(con: Connection, revision: Revision, query: Query) -> Json:
    return {"revision": revision.key, "title": revision.title, "gaps": revision.marks.gaps.get(None, [])}


def _moments(con: Connection, revision: Revision, query: Query) -> list[int]:
    return revision.moments(con, _MOMENTS)


def _outline(con: Connection, revision: Revision, query: Query) -> Json:
    atlas = _atlas(con, revision, query)
    return outline(atlas, atlas.places)


def _objects(con: Connection, revision: Revision, query: Query) -> list[Json]:
    ids = query.get("ids", "").split(",")
    if len(ids) > _MAX_IDS:
        raise LineageError(f"ask for at most {_MAX_IDS} objects at a time")
    atlas = _atlas(con, revision, query)
    return read_objects(con, atlas, revision.marks, ids, atlas.places)


def _search(con: Connection, revision: Revision, query: Query) -> list[Json]:
    return search(con, _atlas(con, revision, query), query.get("text", ""))


def _impact(con: Connection, revision: Revision, query: Query) -> Json:
    atlas = _atlas(con, revision, query)
    if query.get("id") not in atlas.places:
        raise LineageError("there is no object with that id")
    reached = atlas.reach(query["id"], "down", indirect=query.get("indirect") != "0")
    nearest = [
        {**atlas.places[key].summary(), "distance": distance}
        for key, distance in islice(reached.items(), 1, _MAX_LISTED + 1)
    ]
    return {"count": len(reached) - 1, "nearest": nearest}


_ROUTES: dict[str, Callable[[Connection, Revision, Query], object]] = {
    "data/about": _about,
    "data/moments": _moments,
    "data/outline": _outline,
    "data/objects": _objects,
    "data/search": _search,
    "data/impact": _impact,
}
