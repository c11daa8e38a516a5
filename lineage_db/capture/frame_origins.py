"""The query behind a frame that DuckDB has handed out. Noting it plans nothing, so a reader pays little."""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lineage_db.engine import compat
from lineage_db.frames import following
from lineage_db.frames.following import Followed
from lineage_db.frames.trace import Result, Trace
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.capture.fetches import Fetch, FetchLog
    from lineage_db.capture.session import Session

#: Each query over a frame keeps that frame's origins. A chain of them is cut here.
_DEEPEST = 40


@dataclass(eq=False)
class Fetched:
    """The query behind a frame. It refers weakly to its connection, which the frame may outlive."""

    fetch: Fetch
    log: FetchLog
    session: weakref.ref[Session]
    con: weakref.ref[compat.Connection]
    #: The connection had temporary objects, which no other can look up.
    is_private: bool
    #: The frames that the query names, as they were then, and the queries of its Python relations.
    frames: dict[str, Followed] = field(default_factory=dict)
    views: dict[str, str] = field(default_factory=dict)
    #: Those of the frames that were registered. A table of its name hides any other.
    registered: set[str] = field(default_factory=set)
    depth: int = 0


def result_of(
    fetch: Fetch, session: Session, con: compat.Connection, variable: Callable[[str], object]
) -> Result:
    """The origin of a frame that holds a fetch's rows. Nothing is planned."""
    log = session.group.fetches
    log.hold(fetch)
    fetched = Fetched(fetch, log, weakref.ref(session), weakref.ref(con), session.has_temporary)
    texts = [fetch.sql] if session.python.has_frames() or compat.PYTHON_SOURCE_PREFIX in fetch.sql else []
    while texts:
        text = texts.pop()
        for name in {*re.findall(r"\w+", text), *re.findall(r'"([^"]+)"', text)}:
            if found := session.python.frame(name):
                fetched.frames[fold(name)] = found
                fetched.registered.add(fold(name))
            elif found := following.followed(variable(name)):
                fetched.frames[fold(name)] = found
            elif name.startswith(compat.PYTHON_SOURCE_PREFIX) and name not in fetched.views:
                fetched.views[name] = session.python.query(name, session.recorder.change_count) or ""
                texts.append(fetched.views[name])
    inner = {
        flow.dataset for _, trace in fetched.frames.values() for cell in trace.parts() for flow in cell.flows
    }
    depths = [
        each.query.depth for each in inner if isinstance(each, Result) and isinstance(each.query, Fetched)
    ]
    fetched.depth = max(depths, default=-1) + 1
    if fetched.depth > _DEEPEST:
        fetched.frames, fetched.depth = {}, 0
    return Result(fetched)


def sessions_behind(trace: Trace) -> dict[FetchLog, Session | None]:
    """For each database that a frame came from, the session that fetched it."""
    origins = {flow.dataset for cell in trace.parts() for flow in cell.flows}
    origins.update(origin for cell in trace.parts() for doubt in cell.warnings for origin in doubt.origins)
    queries = (origin.query for origin in origins if isinstance(origin, Result))
    return {query.log: query.session() for query in queries if isinstance(query, Fetched)}
