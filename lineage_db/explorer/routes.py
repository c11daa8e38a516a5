"""The page and its data, for any HTTP server. The routes under `data/` are private to the page."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import duckdb

from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError
from lineage_db.explorer import directory, page, revisions
from lineage_db.explorer.details import read_details
from lineage_db.explorer.impact import read_impact
from lineage_db.explorer.page import Json
from lineage_db.explorer.revisions import Revision
from lineage_db.graph.edits import newest_edits
from lineage_db.graph.jobs import read_runs
from lineage_db.graph.queries import run

Query = dict[str, str]
Response = tuple[int, str, bytes]

_MAX_IDS, _MAX_RUNS, _MAX_STEPS = 200, 200, 300


class _Request(NamedTuple):
    con: Connection
    revision: Revision
    query: Query
    is_hub: bool

    @property
    def moment_us(self) -> int | None:
        moment = self.query.get("at")
        if moment and not (moment.isascii() and moment.isdigit() and len(moment) <= 18):
            raise LineageError("at must be a number of microseconds since 1970")
        return int(moment) if moment else None


def respond(con: Connection, path: str, query: Query, *, is_hub: bool = False) -> Response:
    """Answer a GET of `path`, counted from where the page is mounted, with status, content type and body.

    A hub takes OpenLineage events, so while it is empty the page says how to send some.
    """
    path = path.strip("/")
    if not path:
        return the_page()
    if path not in _ROUTES:
        return failure(404, "there is no such page")
    try:
        with con.cursor() as cursor:
            return _json(200, _ROUTES[path](_Request(cursor, revisions.current(cursor), query, is_hub)))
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


def _about(request: _Request) -> Json:
    return request.revision.about(is_hub=request.is_hub)


def _timeline(request: _Request) -> Json:
    return directory.timeline(*newest_edits(request.con, None, _MAX_STEPS))


def _listing(request: _Request) -> Json:
    return request.revision.listing(request.con, request.moment_us)


def _details(request: _Request) -> list[Json]:
    ids = request.query.get("ids", "").split(",")
    if len(ids) > _MAX_IDS:
        raise LineageError(f"ask for at most {_MAX_IDS} objects at a time")
    graph = request.revision.graph(request.con, request.moment_us)
    return read_details(request.con, graph, request.revision.badges, ids, graph.nodes)


def _columns(request: _Request) -> Json:
    return dict(run(request.con, "explorer/column_names", moment=request.moment_us))


def _runs(request: _Request) -> list[Json]:
    job = request.revision.jobs(request.con, request.moment_us).get(request.query.get("job", ""))
    if job is None:
        raise LineageError("there is no job with that id")
    return list(map(directory.run_entry, read_runs(request.con, job, request.moment_us, _MAX_RUNS)))


def _impact(request: _Request) -> list[Json]:
    key = request.query.get("id", "")
    if key not in request.revision.graph(request.con, None).nodes:
        raise LineageError("there is no object with that id")
    return read_impact(request.con, key, request.query.get("column", ""), request.query.get("field", ""))


_ROUTES: dict[str, Callable[[_Request], object]] = {
    "data/about": _about,
    "data/timeline": _timeline,
    "data/listing": _listing,
    "data/details": _details,
    "data/columns": _columns,
    "data/runs": _runs,
    "data/impact": _impact,
}
