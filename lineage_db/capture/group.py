"""A wrapped connection with its cursors, and the recorder that it shares with others on the same database."""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple, Protocol

import duckdb

from lineage_db.attributes import read_only
from lineage_db.capture.fetches import FetchLog, fetch_log
from lineage_db.engine import compat
from lineage_db.errors import log_errors

if TYPE_CHECKING:
    from lineage_db.engine.cache import CatalogCache
    from lineage_db.engine.databases import Database
    from lineage_db.recording.privacy import StatementText
    from lineage_db.recording.recorder import Recorder


class GroupSettings(Protocol):
    """What a group needs of the options that its connection was opened with."""

    history: str | None
    statement_text: StatementText
    frames: bool | None

    def make_recorder(
        self, cursor: compat.Connection, cache: CatalogCache, main: Database, instance: str
    ) -> Recorder: ...


class _Key(NamedTuple):
    """Equal for the connections that share a recorder."""

    database: str
    history: str | None
    read_only: bool


_lock = threading.RLock()
_recorders: dict[_Key, Recorder] = {}
_users: dict[_Key, set[ConnectionGroup]] = {}
_groups: weakref.WeakSet[ConnectionGroup] = weakref.WeakSet()
#: In a forked child, the databases that its parent had open.
_inherited: set[str] = set()
#: For each connection that was freed without being closed: its group, and what closes its session.
ABANDONED: deque[tuple[ConnectionGroup, Callable[[], None]]] = deque()


class ConnectionGroup:
    """A connection and its cursors. Its recorder is opened at first need, so a reader never imports one."""

    fetches: FetchLog = read_only("_fetches")

    def __init__(
        self, con: compat.Connection, settings: GroupSettings, database: str | None, read_only: bool = False
    ) -> None:
        """`database` is the path or the name under which DuckDB shares the database, if that is known."""
        self.settings = settings
        self.statement_text = settings.statement_text
        self.is_closed = False
        self._instance = os.urandom(8).hex()
        self._name = database if database and database.startswith(":memory:") else None
        self._key = _Key(database or self._instance, settings.history, read_only)
        self._fetches = fetch_log(database)
        self._members: set[str] = set()
        #: It holds the database open until the last member is gone. A recorder made here takes it over.
        self._cursor: compat.Connection | None = compat.independent_cursor(con)
        self._recorder: Recorder | None = None
        self._has_forked = False
        _groups.add(self)

    @property
    def recorder(self) -> Recorder:
        return self._recorder or self.open_recorder()

    @property
    def recorder_if_open(self) -> Recorder | None:
        """The database's recorder, if this or another connection has needed it."""
        return self._recorder or _recorders.get(self._key)

    @property
    def is_read_only(self) -> bool:
        """Whether there is no history that it could write to."""
        return self._key.read_only and not self._key.history

    @property
    def watches_reads(self) -> bool:
        """Whether a plain SELECT is of any interest to the recorder, if there is one."""
        recorder = self._recorder or _recorders.get(self._key)
        return recorder is not None and bool(recorder.lineage_readers or recorder.read_watchers)

    def join(self, session: str) -> None:
        self._members.add(session)

    def leave(self, session: str) -> None:
        self._members.discard(session)
        if not self._members:
            self.close()

    def close(self) -> None:
        with _lock:
            if self.is_closed:
                return
            try:
                if self._has_forked and self._recorder is None:
                    self.open_recorder()  # workers may have left events
                users = _users.get(self._key, set())
                users.discard(self)
                if self._recorder and not users:
                    del _users[self._key], _recorders[self._key]
                    self._recorder.close()
            finally:
                self.is_closed = True
                if self._cursor is not None and self._key.database not in _inherited:
                    with suppress(duckdb.Error):
                        compat.PLAIN["close"](self._cursor)

    def open_recorder(self) -> Recorder:
        from lineage_db.engine.cache import CatalogCache
        from lineage_db.engine.catalog import LiveCatalog
        from lineage_db.text.names import fold

        with _lock:
            if self._recorder is not None:
                return self._recorder
            cursor = self._cursor
            if cursor is None or self.is_closed:
                raise duckdb.ConnectionException("Connection Error: Connection already closed!")
            cache = CatalogCache(compat.evaluate(cursor, "system.main.current_database()"))
            main = LiveCatalog(cursor, cache).databases()[fold(cache.main)]
            key = _Key(main.location or self._name or self._instance, self.settings.history, main.read_only)
            if key.database not in (self._key.database, self._instance):
                self._fetches = fetch_log(key.database)
            recorder = _recorders.get(key)
            if is_new := recorder is None:
                recorder = self.settings.make_recorder(cursor, cache, main, self._instance)
                if key.database in _inherited:
                    recorder.forked()
            assert recorder is not None
            self._key, self._recorder, self._cursor = key, recorder, None if is_new else cursor
            _recorders[key] = recorder
            _users.setdefault(key, set()).add(self)
            if is_new:
                recorder.connect()
            return recorder

    def _close_if_idle(self, close_session: Callable[[], None]) -> bool:
        with self._recorder.paused_if_idle() if self._recorder else nullcontext(True) as is_idle:
            if is_idle:
                close_session()
            return is_idle


def close_abandoned() -> None:
    """Close the sessions of freed connections, as far as that can be done without waiting.

    The garbage collector calls this at any point of any thread, perhaps under a lock. What cannot be closed
    now is closed after the next statement.
    """
    if threading.current_thread().name.startswith("lineage_db") or _lock._is_owned():  # type: ignore[attr-defined]
        return
    if _lock.acquire(blocking=False):
        try:
            for _ in range(len(ABANDONED)):
                group, close_session = entry = ABANDONED.popleft()
                if not group._close_if_idle(close_session):
                    ABANDONED.append(entry)
        finally:
            _lock.release()


@atexit.register
def _close_all() -> None:
    close_abandoned()
    for group in list(_groups):
        with log_errors("close a history"):
            group.close()


def _after_fork_in_parent() -> None:
    for group in list(_groups):
        group._has_forked = True


def _after_fork_in_child() -> None:
    global _lock
    _lock = threading.RLock()
    for group in list(_groups):
        group._has_forked = False
        if not group.is_closed:
            _inherited.add(group._key.database)
    for recorder in _recorders.values():
        recorder.forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
