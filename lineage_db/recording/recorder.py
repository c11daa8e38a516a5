"""One for each history that this process has open. It queues committed events, and flushes them.

It has no thread. While we hold the file no other process can read it, so a flush is due
only before a lineage query, at close, and when the queue is long.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from lineage_db.engine import compat
from lineage_db.engine.catalog import Facts, LiveCatalog
from lineage_db.engine.databases import Database
from lineage_db.errors import HistoryFormatError, warn
from lineage_db.history import clock
from lineage_db.history.events import Event, Origin
from lineage_db.history.store import Store
from lineage_db.recording import site as sites
from lineage_db.recording.backlog import Backlog, Entry
from lineage_db.recording.extension import Extension
from lineage_db.recording.privacy import Policy, StatementText
from lineage_db.recording.site import Site

if TYPE_CHECKING:
    from lineage_db.history.journal import Journal
    from lineage_db.history.ledger.batch import Batch
    from lineage_db.history.ledger.nodes import Nodes

#: A flush is due after this many different events, or this much statement text.
_MAX_EVENTS, _MAX_TEXT = 2000, 16_000_000
#: While the history cannot be written, no more than this many events wait.
_MAX_WAITING = 100_000
_HOUR_US = 3_600_000_000
#: Among the busy names: something that may touch any table is under way.
EVERYTHING = ""


class Recorder:
    def __init__(self, main: Database, history_path: str | None, facts: Facts, text: StatementText) -> None:
        self.site = Site(main, history_path)
        self.facts = facts
        self.text = text
        self.instance = os.urandom(8).hex()
        #: Moves whenever a name may have come to mean something else. Cached plans hold for one value.
        self.epoch = 0
        #: Moves with every write to the history.
        self.generation = 0
        #: Held during a flush, and during the user's statements that a flush would make fail.
        self.lock = threading.RLock()
        #: Set while the history is out of reach, in another transaction.
        self.suspended = False
        self.reconcile_is_due = True
        #: Leave a `history=` file alone until it is needed, as only one database can have it attached.
        self.recovers_late = False
        #: The generation of which `site.SNAPSHOT` is a copy.
        self._copied = -1
        #: The folded names of the user's views and macros that read lineage.
        self.readers: set[str] = set()
        #: The open cursors that a flush may run on.
        self.keepers: list[compat.Connection] = []
        #: Raised by whoever records many events, and flushes at moments of its own choosing.
        self.max_events = _MAX_EVENTS
        self.extensions: dict[str, Extension] = {}
        self.read_watchers: list[Extension] = []
        self._queue_lock = threading.RLock()
        self._backlog, self._temporary = Backlog(), Backlog()
        self._busy: dict[str, set[str]] = {}
        self._recently_busy: set[str] = set()
        self._journal: Journal | None = None
        self._opened = self._flushing = self.has_transients = False
        self._refusal: HistoryFormatError | None = None
        self._text_size = self._expired_us = self._touched_us = 0
        self._patience = 1
        self._secret_copies: set[tuple[str, ...]] = set()
        self._warned: set[str] = set()

    def databases(self, cursor: compat.Connection) -> dict[str, Database]:
        return LiveCatalog(cursor, self.facts).databases()

    def origin(self, session: str) -> Origin:
        return Origin(session, self.instance, self.site.home_alias(self.facts.databases or {}))

    def policy(self, mode: StatementText) -> Policy:
        databases = self.facts.databases or {}
        own = self.site.database(databases)
        if not self.site.is_durable or (own and own.encrypted):
            return Policy(mode)
        return Policy(
            mode, frozenset(db.alias for db in databases.values() if db.encrypted), self._secret_copies
        )

    def extend(self, name: str, extension: Extension) -> None:
        self.extensions[name] = extension
        if extension.watches_reads:
            self.read_watchers.append(extension)

    def has_work(self) -> bool:
        return bool(len(self._backlog)) or any(extension.has_work() for extension in self.extensions.values())

    def warn_once(self, message: str, error: BaseException | None = None) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message, error)

    def mark_busy(self, session: str, names: Iterable[str]) -> None:
        """Until `release`, the catalog may differ from the events for these names with no one to blame."""
        with self._queue_lock:
            self._busy.setdefault(session, set()).update(names)

    def release(self, session: str) -> None:
        if session in self._busy:
            with self._queue_lock:
                self._recently_busy |= self._busy.pop(session)
                self.epoch += 1

    def has_history(self, cursor: compat.Connection) -> bool:
        with self.lock:
            return self._opened or bool(self.site.store(cursor, self.databases(cursor)).settings())

    def record(self, entries: Iterable[Entry], cursor: compat.Connection) -> None:
        """Stamp, queue and journal what has just been committed."""
        if not self._opened:
            entries = self._unless_temporary(entries)
            if not entries:
                return
            self._try(self._open, cursor)
        if self._refusal:
            return
        with self._queue_lock:
            for entry in entries:
                event = entry.event
                event.time_us = clock.now_us()
                self._text_size += 100 + len(event.sql or "")
                self._backlog.add(entry)
                if self._journal:
                    self._write_down(self._journal, entry)
                for extension in self.extensions.values():
                    extension.on_event(event)
        is_long = (
            len(self._backlog) >= self.max_events * self._patience
            or self._text_size > _MAX_TEXT * self._patience
        )
        # With no journal, only the history itself can make the event outlive a crash.
        is_exposed = self._journal is None and self.site.is_durable and self._patience == 1
        if (is_long or is_exposed) and self.lock.acquire(blocking=is_exposed):
            try:
                self.try_flush(cursor)
            finally:
                self.lock.release()

    def recover(self, cursor: compat.Connection) -> None:
        """At connect: replay the journal of a process that died."""
        if not self.recovers_late:
            self._try(self._recover, cursor)

    def try_flush(self, cursor: compat.Connection) -> None:
        if self.has_work():
            self._try(self.flush, cursor)

    def flush(self, cursor: compat.Connection) -> Store:
        """Bring the history up to date, and return it."""
        with self.lock:
            self._recover_late(cursor)
            store = self.site.store(cursor, self.databases(cursor))
            if self.suspended or self._flushing:
                return store
            is_settled = not self.reconcile_is_due or not self.site.can_be_written
            if is_settled and not self.has_work() and sites.is_current(store.settings()):
                return store
            with self.editing(cursor) as batch:
                return batch.store

    @contextmanager
    def editing(self, cursor: compat.Connection, *, every_view: bool = False) -> Iterator[Batch]:
        """Apply the waiting events, let the caller change more, and write it all in one transaction."""
        with self.lock:
            self._recover_late(cursor)
            self._flushing = True
            try:
                store = self._writable_store(cursor)
                settings = sites.set_up(store)
                events = self._take_events()
                with self._batch(store, events) as nodes:
                    batch = self._live(nodes, cursor, events)
                    reconciled = self._reconcile(batch, settings, every_view=every_view)
                    yield batch
                    batch.derive_views()
                    batch.cover_for_views()
                    for extension in self.extensions.values():
                        extension.on_flush(batch, events)
                    self._expire(batch, settings)
                    if events:
                        nodes.workspace.settings["applied_us"] = events[-1].time_us
                self.reconcile_is_due &= not reconciled
                self._forget(events)
                for extension in self.extensions.values():
                    extension.after_flush()
            finally:
                self._flushing = False

    def snapshot(self, cursor: compat.Connection) -> str:
        """The alias of a flushed copy of the history, which even an older transaction can see."""
        with self.lock:
            store = self.flush(cursor)
            if self._copied != self.generation:
                sites.copy_history(
                    cursor, store, sites.SNAPSHOT, self.site.home_alias(self.databases(cursor))
                )
                self._copied = self.generation
            return sites.SNAPSHOT

    def release_keeper(self, cursor: compat.Connection) -> None:
        """The cursor is about to be closed."""
        self.keepers.remove(cursor)

    def close(self, cursor: compat.Connection) -> None:
        """The last connection is closing. If the flush fails, the journal stays for the next one."""
        if (self.has_transients and self._opened) or self.has_work():
            self._try(self._final_flush, cursor)
        self.close_journal()
        for extension in self.extensions.values():
            extension.close()

    def close_journal(self) -> None:
        """Also makes the next event start a new one, as it must once the history has been replaced."""
        with self._queue_lock:
            if self._journal:
                self._journal.close(remove=not len(self._backlog))
            self._journal, self._opened = None, False

    def forget_everything(self) -> None:
        with self._queue_lock:
            self._backlog = Backlog()
            self.close_journal()
            self.reconcile_is_due, self.has_transients = True, False
            self.generation += 1

    def _try(self, step: Callable[[compat.Connection], object], cursor: compat.Connection) -> None:
        if self._refusal:
            return
        try:
            step(cursor)
        except HistoryFormatError as error:
            self._refusal = error
            warn(f"{error}. Until then no lineage is recorded")
        except Exception as error:
            self._patience *= 2
            self.warn_once("the history could not be written, so lineage waits for the next try", error)
            if len(self._backlog) > _MAX_WAITING:
                self.warn_once("too many events wait for the history; they are given up")
                self._backlog = Backlog()

    def _unless_temporary(self, entries: Iterable[Entry]) -> list[Entry]:
        """Temporary work waits until something lasts, so that a reader leaves the file untouched."""
        with self._queue_lock:
            lasts = False
            for entry in entries:
                self._temporary.add(entry)
                lasts |= not entry.event.is_temporary()
            if not lasts and len(self._temporary) < _MAX_WAITING:
                return []
            waiting, self._temporary = self._temporary, Backlog()
            return list(waiting)

    def _open(self, cursor: compat.Connection) -> None:
        """Before the first event: the journal must be tied to a history that exists."""
        from lineage_db.history.journal import Journal

        with self.lock:
            if self._opened or self.suspended:
                return
            try:
                self._recover_late(cursor)
                self.readers |= sites.views_that_read_lineage(cursor)
                if not self.site.is_durable:
                    return  # setting it up can wait for the first flush, which may never come
                store = self._writable_store(cursor)
                sites.set_up(store)
                self.generation += 1
                path, database = self.site.journal_path, self.site.database(self.databases(cursor))
                if path is None or (database and database.encrypted):
                    return
                journal_id = os.urandom(16).hex()
                with store.transaction():
                    store.set({"journal_id": journal_id, "path": self.site.path})
                with self._queue_lock, self._guarding_journal():
                    self._journal = Journal(path, journal_id)
                    for entry in self._backlog:
                        self._journal.append(entry.event)
            finally:
                self._opened = True

    def _recover_late(self, cursor: compat.Connection) -> None:
        if self.recovers_late:
            self.site.store(cursor, self.databases(cursor))  # if this fails, the next call tries again
            self.recovers_late = False
            self._recover(cursor)

    def _recover(self, cursor: compat.Connection) -> None:
        path = self.site.journal_path
        if not self.site.is_embedded and self.site.path:
            self.site.store(cursor, self.databases(cursor))  # attach it while that is still allowed
        if path is None or not os.path.exists(path):
            return
        from lineage_db.history import journal

        settings = self.site.store(cursor, self.databases(cursor)).settings()
        for event in journal.read(path, settings.get("journal_id")):
            if event.time_us > int(settings.get("applied_us", 0)):
                clock.stay_after(event.time_us)
                self._backlog.add(Entry(event))
        if self.site.can_be_written:
            if len(self._backlog):
                self.flush(cursor)
            journal.discard(path)

    def _final_flush(self, cursor: compat.Connection) -> None:
        from lineage_db.history.records import Node

        if not self.site.is_durable and not self.extensions:
            self._backlog = Backlog()
            return
        with self.editing(cursor) as batch:
            for node in batch.workspace.find(Node, "transient") if self.has_transients else ():
                if node.transient and node.binding == "MEMORY":
                    batch.nodes.purge(node)

    def _writable_store(self, cursor: compat.Connection) -> Store:
        if self._refusal:
            raise self._refusal
        databases = self.databases(cursor)
        return (self.site.store if self.site.can_be_written else self.site.stand_in)(cursor, databases)

    @contextmanager
    def _batch(self, store: Store, events: list[Event]) -> Iterator[Nodes]:
        """A workspace with the events applied. It is written when the block ends."""
        from lineage_db.history import transaction
        from lineage_db.history.ledger.apply import apply_events

        with transaction.editing(store) as nodes:
            apply_events(nodes, events)
            yield nodes

    def _live(self, nodes: Nodes, cursor: compat.Connection, events: list[Event]) -> Batch:
        from lineage_db.history.ledger.batch import Batch

        policy = self.policy(self.text)
        aliases = [
            database.alias
            for database in self.databases(cursor).values()
            if database.alias not in policy.encrypted
            and (database.location or database.alias == self.facts.main)
        ]
        now_us = clock.now_us()
        began_us = events[0].time_us if events else now_us
        return Batch(
            nodes, LiveCatalog(cursor, self.facts), self.origin(""), began_us, now_us, policy.apply, aliases
        )

    def _take_events(self) -> list[Event]:
        with self._queue_lock:
            entries = list(self._backlog)
            self._recently_busy = set()
        return [replace(e.event, actions=e.refresh()) if e.refresh else e.event for e in entries]

    def _forget(self, events: list[Event]) -> None:
        with self._queue_lock:
            self.generation += 1
            self.epoch += 1  # so that no cached plan outlives a change by another tool for long
            self._patience, self._text_size = 1, 0
            if events:
                self._backlog.discard_through(events[-1].time_us)
                with self._guarding_journal():
                    if self._journal:
                        self._journal.keep_only(entry.event for entry in self._backlog)

    def _busy_names(self) -> set[str]:
        with self._queue_lock:
            return self._recently_busy.union(*self._busy.values())

    def _reconcile(self, batch: Batch, settings: dict[str, str], *, every_view: bool) -> bool:
        from lineage_db.history.ledger.reconcile import reconcile

        if not (self.reconcile_is_due or every_view) or EVERYTHING in self._busy_names():
            return False
        first = "adopted" not in settings
        reconcile(batch, first=first, every_view=every_view, busy=self._busy_names)
        if first:
            batch.workspace.settings["adopted"] = batch.now_us
        return True

    def _expire(self, batch: Batch, settings: dict[str, str]) -> None:
        from lineage_db.history import upkeep

        period_us = int(settings.get("retention_us", 0))
        if period_us and batch.now_us - self._expired_us > min(_HOUR_US, period_us // 10):
            upkeep.expire(batch.workspace, period_us, batch.now_us)
            self._expired_us = batch.now_us

    def _write_down(self, journal: Journal, entry: Entry) -> None:
        event = entry.event
        # A repeat of a write without sources only moves a timestamp: once a second is enough.
        if entry.is_bare and journal.has(event) and event.time_us < self._touched_us + 1_000_000:
            return
        self._touched_us = event.time_us
        try:
            journal.append(event)
        except OSError as error:
            self._lose_journal(error)

    @contextmanager
    def _guarding_journal(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._lose_journal(error)

    def _lose_journal(self, error: OSError) -> None:
        self.warn_once(
            "the crash log cannot be written, so each statement now goes straight to the history", error
        )
        if self._journal:
            self._journal.close(remove=False)
        self._journal = None
