"""The recorder: one for each history that this process has open. It queues events, and flushes them.

Locks are taken in this order: the registry of connection groups, the flush lock here, the flusher's catalog
lock, the queue's lock. A finalizer waits for none of them (`capture/group.py`).
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, TypeAlias, TypeVar, cast

import duckdb

from lineage_db.attributes import read_only
from lineage_db.engine import compat
from lineage_db.engine.cache import CatalogCache
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.engine.databases import Database
from lineage_db.errors import HistoryFormatError, LineageError, Warnings, log_errors
from lineage_db.history import schema
from lineage_db.history.events import Event, Origin
from lineage_db.history.store import Store
from lineage_db.recording import location as locations
from lineage_db.recording.backend import HistoryBackend, RecorderParts
from lineage_db.recording.extension import Extension
from lineage_db.recording.flusher import EVERYTHING, Flusher
from lineage_db.recording.location import HistoryLocation
from lineage_db.recording.pending import Pending, PendingEvents
from lineage_db.recording.privacy import Policy, StatementText
from lineage_db.recording.queue import EventQueue

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch

E = TypeVar("E", bound=Extension)
T = TypeVar("T")
BackendFactory: TypeAlias = Callable[[RecorderParts], HistoryBackend]

#: A flush is due after this many different events, or this much statement text.
_MAX_EVENTS, _MAX_TEXT = 2000, 16_000_000
#: While the history cannot be written, no more than this many events wait in memory.
_MAX_WAITING = 100_000


class Recorder:
    location: HistoryLocation = read_only("_location")
    catalog_cache: CatalogCache = read_only("_cache")
    history_version: int = read_only("_flusher.history_version")
    #: The folded names of the user's views and macros that read lineage.
    lineage_readers: frozenset[str] = read_only("_lineage_readers")
    read_watchers: tuple[Extension, ...] = read_only("_read_watchers")
    has_transients: bool = read_only("_has_transients")
    #: Moves with every DDL statement.
    change_count: int = read_only("_change_count")

    def __init__(
        self,
        cursor: compat.Connection,
        cache: CatalogCache,
        location: HistoryLocation,
        text: StatementText,
        make_backend: BackendFactory,
    ) -> None:
        """The recorder owns `cursor` from now on. Call `connect` next."""
        self._cursor = cursor
        self._cache = cache
        self._location = location
        self._text = text
        self._warnings = Warnings()
        self._extensions: dict[str, Extension] = {}
        self._inherited: list[object] = []
        self._lineage_readers: frozenset[str] = frozenset()
        self._has_transients = self._is_suspended = False
        #: The history version of which the snapshot is a copy.
        self._copied = -1
        self._change_count = 0
        self._uncommitted: dict[str, set[Hashable]] = {}
        self._refusal: HistoryFormatError | None = None
        self._start(make_backend)

    def _start(self, make_backend: BackendFactory) -> None:
        self._lock = threading.RLock()
        self._queue = EventQueue(self._warnings, self._location.without_journal)
        self._flusher = Flusher(self._cursor, self._cache, self._location, self._text, self._extensions)
        self._listeners: list[Callable[[Event], None]] = []
        self._read_watchers: tuple[Extension, ...] = ()
        #: Temporary work waits here until something lasts, so that a reader leaves the file untouched.
        self._temporary = PendingEvents()
        self._is_journaling = False
        #: The threads within `edit`. Several may be, since a wait for a server lets go of the lock.
        self._editors: set[int] = set()
        self._max_events, self._backoff_factor = _MAX_EVENTS, 1
        parts = (
            self._cursor,
            self._lock,
            self._queue,
            self._flusher,
            self._warnings,
            self.has_work,
            self.write,
        )
        self._backend = make_backend(RecorderParts(*parts))

    # What others may look at.

    def origin(self, session: str) -> Origin:
        return self._flusher.origin(session)

    def policy(self, mode: StatementText) -> Policy:
        return self._flusher.policy(mode)

    def has_work(self) -> bool:
        extensions = list(self._extensions.values())
        return bool(self._queue) or self._backend.has_work() or any(each.has_work() for each in extensions)

    def has_history(self) -> bool:
        with self._lock:
            return self._is_journaling or self._backend.has_history()

    def warn_once(self, message: str, error: BaseException | None = None) -> None:
        self._warnings.once(message, error)

    def extension(self, name: str, make: Callable[[], E]) -> E:
        """The extension of a name, which is made and added if there is none."""
        if (known := self._extensions.get(name)) is not None:
            return cast(E, known)
        with self._lock:
            if name not in self._extensions:
                self._extensions[name] = extension = make()
                if type(extension).on_event is not Extension.on_event:
                    self._listeners = [*self._listeners, extension.on_event]
                if extension.watches_reads:
                    self._read_watchers += (extension,)
                self._max_events = max(self._max_events, extension.events_per_flush)
            return cast(E, self._extensions[name])

    # What sessions tell it.

    def connect(self) -> None:
        """Replay the journal of a process that died."""
        with self._lock:
            self._try(self._backend.connect)
        # Only on request: importing structlog takes as long as a small pipeline's statements.
        logging = sys.modules.get("logging")
        if logging and logging.getLogger("lineage_db.events").level == logging.DEBUG:
            from lineage_db.recording.event_log import EventLog

            self.extension("log", EventLog)

    def record(self, committed: Iterable[Pending]) -> None:
        """Stamp, journal and queue what has just been committed. After an interruption, call it again."""
        if not self._is_journaling:
            self._add_first(committed)
        elif not self._refusal:
            self._queue.add(committed, self._listeners)
        queue, backoff = self._queue, self._backoff_factor
        # With no journal, only the history itself can make an event outlive a crash.
        if backoff == 1 and self._location.is_durable and self._is_journaling and not queue.has_journal:
            self.request_flush()
        elif queue.exceeds(self._max_events * backoff, _MAX_TEXT * backoff):
            self.request_flush(wait=False)

    def expect_lasting_event(self) -> None:
        """Set the history up now, rather than when that event is recorded."""
        if not self._is_journaling:
            self._add_first((), lasts=True)

    def note_transients(self) -> None:
        """Temporary objects are being recorded, which the last flush must remove."""
        self._has_transients = True

    def note_lineage_reader(self, name: str) -> None:
        self._lineage_readers |= {name}

    def catalog_changed(self) -> None:
        """Tables may have been made, altered or dropped by something that leaves no event."""
        self._invalidate([EVERYTHING])
        self._flusher.request_reconcile()

    def begin_statement(self, con: compat.Connection, runner: object) -> bool:
        """Call it, and `end_statement`, around all but SELECTs. Has a statement run that we did not see?"""
        if is_unseen := self._cache.begin_statement(con, runner):
            self._flusher.request_reconcile()
            self._flusher.measure_again()
        return is_unseen

    def before_write(self) -> None:
        """Call it before a statement that may change a table's rows, or commit such a change."""
        if self._location.is_durable and not self._inherited and self._flusher.measure():
            self._queue.end_repeats()

    def end_statement(self, con: compat.Connection, runner: object) -> None:
        self._cache.end_statement(con, runner)

    @contextmanager
    def accounted(self) -> Iterator[None]:
        """A context for statements that DuckDB counts, but that are no outside changes."""
        runner = object()
        try:
            self.begin_statement(self._cursor, runner)
            yield
        finally:
            self.end_statement(self._cursor, runner)

    def databases_changed(self, catalog: LiveCatalog) -> dict[str, Database]:
        """A database was attached, detached or given another alias. Returns those that `catalog` now sees."""
        self.catalog_changed()
        databases = catalog.databases()
        if path := self._location.main.location:
            self._cache.main = next(
                (db.alias for db in databases.values() if db.location == path), self._cache.main
            )
        return databases

    def begin_change(self, session: str, names: Iterable[str]) -> None:
        """DDL on these folded names is under way. Until `end_change`, differences are no outside changes."""
        self._flusher.begin_change(session, names)

    def changed(self, session: str, topics: Collection[Hashable]) -> None:
        """The DDL has run, and has outdated these topics of the catalog cache."""
        self._uncommitted.setdefault(session, set()).update(topics)
        self._invalidate(topics)

    def end_change(self, session: str, *, was_in_transaction: bool = False) -> None:
        """The session's DDL is recorded, or rolled back. A transaction's end changes the catalog again."""
        if (topics := self._uncommitted.pop(session, None)) and was_in_transaction:
            self._invalidate(topics)
        self._flusher.end_change(session)

    def history_replaced(self, *, suspend: bool = False) -> None:
        """The history's tables were swapped, or are about to be detached.

        `suspend` puts flushes off until `resume`, while the swap is part of the user's open transaction.
        """
        with self._lock:
            self._is_journaling &= not self._backend.reset_journal()
            self._is_suspended = suspend
            self._flusher.history_changed()
            self.catalog_changed()

    def resume(self) -> None:
        self._is_suspended = False

    def forked(self) -> None:
        """This process is a child of the one that owns the history."""
        from lineage_db.recording.forked import ForkedBackend

        # Freed, the parent's objects would close its files, and threads that are gone may hold its locks.
        self._inherited += [self._backend, self._queue, self._extensions]
        self._extensions = {}
        self._start(lambda parts: ForkedBackend(self._location, parts))

    # Flushing.

    def paused(self) -> AbstractContextManager[object]:
        """A context in which no other thread flushes, for statements that a flush would make fail."""
        return self._lock

    @contextmanager
    def paused_if_idle(self) -> Iterator[bool]:
        """Like `paused`, for a finalizer: it gives False instead of waiting, or of breaking into a method."""
        is_inside = self._queue.is_in_use_here or self._lock._is_owned()  # type: ignore[attr-defined]
        if is_inside or not self._lock.acquire(blocking=False):
            yield False
            return
        try:
            yield True
        finally:
            self._lock.release()

    def request_flush(self, *, wait: bool = True) -> None:
        """Flush what waits, now or in the background. A failure is only a warning."""
        if not self._backend.flush_in_background() and self._lock.acquire(blocking=wait):
            try:
                if self.has_work():
                    self._try(self.write)
            finally:
                self._lock.release()

    def write(self, *, with_macros: bool = True) -> Store | None:
        """Write to the history whatever waits. If it looked and found nothing to write, this is the store."""
        with self._lock, self.accounted():
            if self._is_suspended or threading.get_ident() in self._editors:
                return None
            if not self.has_work():
                with self._backend.reading() as store:
                    if not self._is_outdated(store, with_macros=with_macros):
                        return store
            with self._as_editor():
                self._backend.write()
            return None

    def flush(self, *, with_macros: bool = True) -> Store:
        """Bring the history up to date, and return it. Use the store only within `paused`.

        A read-only history is copied into memory to renew its views and macros, unless `with_macros` is off.
        """
        with self._lock, self.accounted():
            if unchanged := self.write(with_macros=with_macros):
                return unchanged
            with self._backend.reading() as store:
                return store

    @contextmanager
    def edit(self, *, every_view: bool = False) -> Iterator[Batch]:
        """Apply the waiting events, let the caller change more, and write it all in one transaction."""
        with self._lock, self.accounted(), self._as_editor():
            if every_view:
                self._flusher.measure(every_row=True)
            with self._backend.editing(every_view=every_view) as batch:
                yield batch

    def peek(self, read: Callable[[Store], T]) -> T:
        """Read the history as this process last saw it, with no flush."""
        with self._lock:
            return read(self._location.store(self._cursor, self._flusher.databases()))

    def snapshot(self) -> str:
        """The alias of a flushed copy of the history, which even an older transaction can see."""
        with self._lock, self.accounted():
            store = self.flush()
            if self._copied != self.history_version:
                home_alias = self._location.home_alias(self._flusher.databases())
                locations.copy_history(self._cursor, store, locations.SNAPSHOT, home_alias)
                self._copied = self.history_version
            return locations.SNAPSHOT

    def remove_history(self) -> None:
        """Take our objects out of the database, and forget what waits."""
        if self._location.is_shared:
            raise LineageError("a shared history is removed on its server, by DROP SCHEMA lineage_db CASCADE")
        with self._lock, self.accounted():
            store = self._location.store(self._cursor, self._flusher.databases())
            if settings := store.settings(of_any_format=True):
                store.run_all(schema.uninstall(store.alias, settings.get("macros", "").split()))
                with suppress(duckdb.DatabaseError):  # the user has objects of their own in it
                    store.run(schema.drop_schema(store.alias))
            self._queue.clear()
            self._has_transients = False
            self.history_replaced()

    def close(self) -> None:
        """The last connection is closing."""
        with self._lock:
            try:
                self._backend.close(lambda: self._try(self._last_flush))
            finally:
                for extension in self._extensions.values():
                    with log_errors("close an extension"):
                        extension.close()
                if (
                    not self._inherited
                ):  # the last cursor of a forked worker would checkpoint its parent's file
                    with suppress(duckdb.Error):
                        compat.PLAIN["close"](self._cursor)

    def _invalidate(self, topics: Collection[Hashable]) -> None:
        self._change_count += 1
        self._cache.invalidate(None if EVERYTHING in topics else topics)

    def _add_first(self, committed: Iterable[Pending], *, lasts: bool = False) -> None:
        """The first lasting event needs a journal, which must be tied to a history that exists."""
        with self._lock:
            for pending in committed:
                self._temporary.add(pending)
                lasts |= not pending.event.is_temporary()
            if not (lasts or self._is_journaling or len(self._temporary) >= _MAX_WAITING):
                return
            if not (self._is_journaling or self._is_suspended):
                with self.accounted():
                    self._try(self._backend.start_journal)
                    with log_errors("find the views that read lineage"):
                        self._lineage_readers |= locations.views_that_read_lineage(self._cursor)
            if not self._refusal:
                self._queue.add(self._temporary, self._listeners)
            self._temporary, self._is_journaling = PendingEvents(), not self._is_suspended

    def _is_outdated(self, store: Store, *, with_macros: bool) -> bool:
        is_behind = self._flusher.is_reconcile_due and self._location.can_be_written
        is_current = locations.is_current if with_macros else locations.has_current_format
        return is_behind or self.has_work() or not is_current(store.settings())

    @contextmanager
    def _as_editor(self) -> Iterator[None]:
        if self._refusal:
            raise self._refusal
        try:
            self._editors.add(threading.get_ident())
            yield
            self._backoff_factor = 1
        finally:
            self._editors.discard(threading.get_ident())

    def _try(self, step: Callable[[], object]) -> None:
        if self._refusal:
            return
        try:
            step()
        except HistoryFormatError as error:
            self._refusal = error
            self.warn_once(f"{error}. Until then no lineage is recorded")
        except Exception as error:
            self._backoff_factor *= 2
            self.warn_once("the history could not be written, so lineage waits for the next try", error)
            if len(self._queue) > _MAX_WAITING and not self._backend.spill():
                self.warn_once("too many events wait for the history; they are given up")
                self._queue.clear()

    def _last_flush(self) -> None:
        from lineage_db.history.records import Node

        if not self._location.is_durable and not any(
            each.needs_last_flush for each in self._extensions.values()
        ):
            self._queue.clear()
        elif (self._has_transients and self._is_journaling) or self.has_work():
            with self.edit() as batch:
                for node in batch.find(Node, "transient") if self._has_transients else ():
                    if node.transient and node.binding == "MEMORY":
                        batch.purge(node)
