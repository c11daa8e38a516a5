"""The methods through which frames leave DuckDB and come back, and the libraries' ways to a connection."""

from __future__ import annotations

import re
import sys
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyRelation

from lineage_db import frames
from lineage_db.capture.session import SESSIONS, Session
from lineage_db.engine import compat, compat_api
from lineage_db.engine.compat import Connection, named_like
from lineage_db.errors import log_errors
from lineage_db.wrapper import trampoline
from lineage_db.wrapper.registry import ON_ADOPTION, Method, hook

if TYPE_CHECKING:
    from lineage_db.capture.fetches import Fetch, FetchLog
    from lineage_db.frames.files import Written
    from lineage_db.frames.trace import Result

_FETCHES = ("df", "fetchdf", "fetch_df", "fetch_df_chunk", "to_df", "pl", "to_arrow_table", "to_arrow_reader")
#: On 2.0 these call the others.
_OLD_FETCHES = (
    () if compat.IS_2 else ("arrow", "fetch_arrow_table", "fetch_arrow_reader", "fetch_record_batch")
)

_MOST_LOGS = 16

_connections: weakref.WeakValueDictionary[int, Connection] = weakref.WeakValueDictionary()
#: Those of the latest connections, by `id`.
_logs: dict[int, FetchLog] = {}
_unpatched = [name for name in (*_FETCHES, *_OLD_FETCHES) if name in vars(DuckDBPyRelation)]


def _adopted(con: Connection, session: Session) -> None:
    wanted = session.group.settings.frames
    if wanted is not False:
        _connections[id(con)] = con
        _logs[id(session.group.fetches)] = session.group.fetches
        if len(_logs) > _MOST_LOGS:
            del _logs[next(iter(_logs))]
        while _unpatched:
            name = _unpatched.pop()
            setattr(DuckDBPyRelation, name, _relation_fetch(vars(DuckDBPyRelation)[name]))
        frames.switch_on(at_any_price=bool(wanted))


def _connect_engine() -> None:
    from lineage_db.frames import files, queries, values

    files.ON_WRITE.append(_on_file)
    queries.FINDERS.append(_read_by_library)
    values.LEFT.has_fetched_rows = _has_fetched_rows


ON_ADOPTION.append(_adopted)
frames.ON_START.append(_connect_engine)


def _has_fetched_rows() -> bool:
    return any(log.has_unheld() for log in list(_logs.values()))


def _begin(frame: object, fetch: Fetch | None, session: Session, con: Connection) -> None:
    if fetch is not None and id(con) in _connections:
        with log_errors("follow a frame"):
            from lineage_db.capture.frame_origins import result_of
            from lineage_db.frames import following

            following.begin(frame, result_of(fetch, session, con, trampoline.variables().get))


@hook(*_FETCHES, *_OLD_FETCHES)
def _fetch(plain: Method, session: Session, con: Connection, /, *args: Any, **kwargs: Any) -> Any:
    frame = trampoline.call_at_line(plain, con, *args, **kwargs)
    _begin(frame, session.result, session, con)
    return frame


def _relation_fetch(plain: Method) -> Method:
    @named_like(plain)
    def method(relation: DuckDBPyRelation, /, *args: Any, **kwargs: Any) -> Any:
        frame = trampoline.call_at_line(plain, relation, *args, **kwargs)
        # A lazy polars frame, which is followed already, gets its rows through these methods too.
        if _connections and sys._getframe(1).f_globals.get("__name__") != "duckdb.polars_io":
            with log_errors("follow a frame"):
                if owner := _owner(relation):
                    _begin(frame, _fetch_of(relation, owner[0], is_lazy=bool(kwargs.get("lazy"))), *owner)
        return frame

    return method


def _owner(relation: DuckDBPyRelation) -> tuple[Session, Connection] | None:
    if compat.IS_2:
        con = compat_api.connection_of(relation)
        return (session, con) if (session := SESSIONS.get(id(con))) else None
    from lineage_db.wrapper.native_relations import owner_of

    return owner_of(relation)


def _fetch_of(relation: DuckDBPyRelation, session: Session, *, is_lazy: bool) -> Fetch | None:
    latest = session.python.latest_read
    if compat.IS_2 and not is_lazy:
        return session.latest_fetch  # the relation has just sent its SQL through the connection
    if compat.IS_2 or latest is None or latest[0]() is not relation:
        session.note_fetch(compat_api.query_of(relation))
    else:
        session.note_fetch(latest[1])
    return session.latest_fetch


def note_frame(session: Session, name: str, source: object) -> None:
    """DuckDB has put an object under a name. It reads the columns that a frame has at this moment."""
    with log_errors("follow a frame"):
        session.python.note_frame(name, source if session.group.settings.frames is not False else None)


@hook(compat_api.REGISTER_SOURCE)
def _register_source(plain: Method, session: Session, con: Connection, source: Any, *args: Any) -> Any:
    """Behind `from_df` and `from_arrow` on 2.0."""
    handle = plain(con, source, *args)
    note_frame(session, handle.name, source)
    return handle


@hook(*(() if compat.IS_2 else ("from_df", "from_arrow")))
def _from_frame(plain: Method, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    relation = plain(con, *args, **kwargs)
    session.thread = threading.get_ident()
    note_frame(session, compat.PYTHON_SOURCE_PREFIX + relation.alias, (*args, *kwargs.values())[0])
    return relation


def note_variables(session: Session, relation: DuckDBPyRelation, sql: str) -> None:
    """A 1.5 relation has taken hold of the frames that its SQL names."""
    if session.python.has_frames():
        variables = trampoline.variables()
        if any(hasattr(type(variables.get(word)), "shape") for word in set(re.findall(r"\w+", sql))):
            for variable, name in compat_api.scanned_variables(relation):
                note_frame(session, name, variables.get(variable))


def _read_by_library(connection: Any, query: Any, parameters: Any) -> Result | None:
    """`read_sql` has run a query on a cursor of a connection, or through SQLAlchemy."""
    from lineage_db.capture.frame_origins import result_of

    if id(connection) in _connections and isinstance(query, str):
        session = SESSIONS[id(connection)]
        fetch = session.group.fetches.note(query, parameters, session.jobs.current(), None)
        return result_of(fetch, session, connection, lambda name: None)
    if getattr(getattr(connection, "dialect", None), "name", None) != "duckdb":
        return None
    ran = [pair for pair in _open() if (last := pair[0].result) and last.sql == str(query)]
    if len({session.group.fetches for session, _ in ran}) != 1:
        return None
    session, con = ran[0]
    return result_of(session.result, session, con, lambda name: None) if session.result else None


def _open() -> list[tuple[Session, Connection]]:
    """The connections that follow frames: this thread's first, and then the newest."""
    found = [(SESSIONS.get(key), con) for key, con in list(_connections.items())[::-1]]
    pairs = [(session, con) for session, con in found if session and not session.group.is_closed]
    return sorted(pairs, key=lambda pair: pair[0].thread != threading.get_ident())


def _on_file(written: Written) -> None:
    """A file's lineage goes to each database that its frame came from, or else to the newest."""
    with log_errors("record a file"):
        from lineage_db.capture.frame_origins import sessions_behind

        pairs = [pair for pair in _open() if not pair[0].group.is_read_only]
        behind = sessions_behind(written.trace)
        chosen = {s.group.fetches: (s, con) for s, con in pairs[::-1] if s.group.fetches in behind}
        chosen |= {s.group.fetches: (s, con) for s, con in pairs if behind.get(s.group.fetches) is s}
        for session, con in list(chosen.values()) or pairs[:1]:
            from lineage_db.capture.frame_lineage import note_file

            _on_own_cursor(partial(note_file, written, session), session, con)


def _on_own_cursor(work: Callable[[Connection], None], session: Session, con: Connection) -> None:
    """Another thread may be using its connection."""
    if session.thread == threading.get_ident():
        work(con)
    else:
        with compat.cursor(con) as side:
            work(side)
