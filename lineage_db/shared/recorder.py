"""Records into a history on PostgreSQL.

A statement goes to this machine's `outbox`, as it would to the journal beside a file. A delivery takes the
`server`'s lock, brings the `replica` up to date, applies the events to a workspace over it, and commits the
changed records together with a receipt, so that no event is applied twice. The `courier` does that in the
background; a lineage query does it first, and then reads the replica.

All of it runs under `Recorder.lock`, which is let go during every wait for the server. No DuckDB
transaction is open then, so the user's CHECKPOINT or DETACH never waits for the network.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import duckdb

from lineage_db.engine import compat
from lineage_db.engine.catalog import Facts
from lineage_db.engine.databases import Database
from lineage_db.errors import LineageError, warn
from lineage_db.history.events import Event, Origin
from lineage_db.history.ledger.nodes import Nodes
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.store import Store
from lineage_db.recording import site
from lineage_db.recording.backlog import Backlog
from lineage_db.recording.privacy import StatementText
from lineage_db.recording.recorder import EVERYTHING, Recorder
from lineage_db.shared import departure
from lineage_db.shared.address import Address, this_host
from lineage_db.shared.courier import Courier
from lineage_db.shared.folder import state_folder
from lineage_db.shared.lateness import apply_in_their_place
from lineage_db.shared.naming import container_of
from lineage_db.shared.outbox import Outbox, Parcel
from lineage_db.shared.replica import Replica
from lineage_db.shared.server import Head, Server
from lineage_db.shared.turns import Turns

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch

#: While the server is away, events beyond this many wait on disk only.
_MAX_IN_MEMORY = 5000
#: A parcel is delivered this many events at a time, so that other writers get their turn.
_PARCEL_STEP = 2000


class SharedRecorder(Recorder):
    site: Replica

    def __init__(self, main: Database, url: str, facts: Facts, text: StatementText) -> None:
        super().__init__(main, None, facts, text)
        address = Address(url)
        place = state_folder(address.key)
        self.site = Replica(main, place)
        self._host = this_host()
        self._outbox = Outbox(place, self.instance)
        waiting = threading.Condition(self.lock)
        self._turns = Turns(waiting)
        self._server = Server(address, waiting, place / "silent")
        #: While we hold the server's lock: its state, and whose events are being delivered.
        self._held: tuple[Head, str]
        self._has_parcels = self._is_writer = False
        self._last_failure: Exception | None = None
        #: Keeps DDL from starting while the courier reads the live catalog.
        self._deriving = threading.Lock()
        #: The changed names whose views are still to be derived, and when they changed.
        self._postponed: dict[str, int] = {}
        self._courier = Courier(waiting, self._deliver_in_background)

    def origin(self, session: str) -> Origin:
        return Origin(session, self.instance, None, self._host)

    def has_work(self) -> bool:
        return self._has_parcels or bool(self._postponed) or super().has_work()

    def has_history(self, cursor: compat.Connection) -> bool:
        return True

    def mark_busy(self, session: str, names: Iterable[str]) -> None:
        with self._deriving:
            super().mark_busy(session, names)

    def try_flush(self, cursor: compat.Connection) -> None:
        """It is called on the way of the user's statements, so it leaves the work to the courier."""
        self.site.see(self.facts.databases or {}, self.origin(""))
        self._courier.hurry()

    def flush(self, cursor: compat.Connection) -> Store:
        with self._turns.take(cursor) as is_new:
            if is_new:
                self._catch_up(cursor)
            return super().flush(cursor)

    @contextmanager
    def editing(self, cursor: compat.Connection, *, every_view: bool = False) -> Iterator[Batch]:
        with self._turns.take(cursor) as is_new:
            if is_new:
                self._catch_up(cursor)
            with self._locked(cursor, self.instance) as delivered_us:
                with self._queue_lock:
                    self._backlog.discard_through(delivered_us)  # the answer to a commit was lost
                databases = self.databases(cursor)
                with super().editing(cursor, every_view=every_view) as batch:
                    batch.nodes.changed_names = self._postponed | batch.nodes.changed_names
                    yield batch
                    postponed = self._derive_or_postpone(batch) if self._is_courier() else {}
                self._postponed = postponed
                self.reconcile_is_due |= self.databases(cursor) != databases

    def release_keeper(self, cursor: compat.Connection) -> None:
        """A delivery may be using the cursor. If that fails, closing does not wait a second time."""
        super().release_keeper(cursor)
        self._last_failure = None
        if not self._is_on_own_thread():
            self._turns.wait_until_unused(cursor)

    def close(self, cursor: compat.Connection) -> None:
        # The garbage collector may close a connection in the middle of a delivery.
        is_settled = not self._is_on_own_thread() and self._deliver_the_rest(cursor)
        with self._queue_lock:
            if self._journal:
                self._journal.close(remove=is_settled)
            self._journal = None
        self._outbox.close()
        self._server.line.close()
        with suppress(duckdb.Error):
            self.site.close(cursor)
        for extension in self.extensions.values():
            extension.close()
        self._courier.dismiss()

    def close_journal(self) -> None:
        """Whatever happens to the user's database, the journal belongs to the server."""

    def _recover(self, cursor: compat.Connection) -> None:
        with self.lock:
            self._store(cursor)  # attach it while that is still allowed
            self._has_parcels = bool(self._outbox.parcels())

    def _open(self, cursor: compat.Connection) -> None:
        with self.lock:
            self._start_journal()
            self._opened = True
            self.readers |= site.views_that_read_lineage(cursor)

    def _start_journal(self) -> None:
        with self._queue_lock, self._guarding_journal():
            if not self._is_writer:
                self._is_writer = True
                self._journal = self._outbox.start_journal()

    def _lose_journal(self, error: OSError) -> None:
        message = f"no journal can be kept in {self._outbox.folder}, so undelivered lineage is in memory only"
        self.warn_once(message, error)
        if self._journal:
            self._journal.close(remove=False)
        self._journal = None

    def _store(self, cursor: compat.Connection) -> Store:
        return self.site.store(cursor, {})

    def _is_courier(self) -> bool:
        return threading.current_thread() is self._courier.thread

    def _busy_names(self) -> set[str]:
        """The courier leaves the catalog alone while that may be ahead of the events."""
        names = super()._busy_names()
        return names | {EVERYTHING} if names and self._is_courier() else names

    def _reconcile(self, batch: Batch, settings: dict[str, str], *, every_view: bool) -> bool:
        with self._deriving if self._is_courier() else nullcontext():
            reconciled = super()._reconcile(batch, settings, every_view=every_view)
            if reconciled and self._is_courier():
                batch.derive_views()
        return reconciled

    def _derive_or_postpone(self, batch: Batch) -> dict[str, int]:
        with self._deriving:
            if not self._busy_names():
                batch.derive_views()
        return self._postpone(batch.nodes)

    def _postpone(self, nodes: Nodes) -> dict[str, int]:
        departure.postpone_views(nodes, attached=())  # should we die first
        postponed, nodes.changed_names = nodes.changed_names, {}
        return postponed

    def _is_on_own_thread(self) -> bool:
        own = (self._turns.speaker, self._courier.thread, self._server.line.thread)
        return threading.current_thread() in own

    def _deliver_in_background(self) -> bool:
        try:
            if self._turns.speaker is None and self.keepers and self.has_work():
                cursor = self.keepers[0]
                self._knock(cursor)
                self.flush(cursor)
        except Exception as error:
            self._last_failure = error
            self._report(error)
            self._spill()
            return False
        return True

    def _deliver_the_rest(self, cursor: compat.Connection) -> bool:
        """Whether nothing is left for the next process to do."""
        try:
            store = self._store(cursor)
            has_objects = self._is_writer and self.site.position(store) > 0
            is_due = self.has_work() or (self._is_writer and self.reconcile_is_due)
            if is_due or (has_objects and departure.has_objects_in_memory(store, self.instance)):
                if self._last_failure:
                    return False
                self._knock(cursor)
                with self.editing(cursor) as batch:
                    batch.derive_views()
                    departure.drop_objects_in_memory(batch.nodes, self.instance, batch.now_us)
        except Exception as error:
            self._report(error)
            return False
        return True

    def _knock(self, cursor: compat.Connection) -> None:
        with self._turns.take(cursor):
            self._server.knock()

    def _report(self, error: Exception) -> None:
        message = f"lineage waits in {self._outbox.folder} until it can be delivered"
        if message not in self._warned:
            self._warned.add(message)
            if isinstance(error, LineageError):
                warn(f"{message}: {error}")
            else:
                warn(message, error)

    def _spill(self) -> None:
        with self._queue_lock, self._guarding_journal():
            if self._journal and len(self._backlog) > _MAX_IN_MEMORY:
                full, self._journal = self._journal, self._outbox.start_journal()
                full.close(remove=False)
                self._backlog, self._text_size, self._has_parcels = Backlog(), 0, True

    def _catch_up(self, cursor: compat.Connection) -> None:
        """Without the server's lock, so that a long load holds up no writer. Then deliver what was left."""
        store = self._store(cursor)
        position = self.site.position(store)
        if self._server.version() != position:
            with self._server.reading(position) as head:
                self._take_changes(store, head)
        for parcel in self._outbox.parcels():
            self._deliver_parcel(cursor, parcel)
        self._has_parcels = False
        self._present(store)

    def _take_changes(self, store: Store, head: Head) -> None:
        if head.version == self.site.position(store):
            return
        self.generation += 1
        if not head.knows_position:  # the copy is new or too old, or the server was restored
            self.site.clear(store)
            self.reconcile_is_due = True
        if head.version:
            self.site.apply(store, self._server.changes(self.site.position(store)), head.version)
        self.generation += 1

    def _present(self, store: Store) -> None:
        self.generation += self.site.present(
            store, self.databases(store.cursor), self.origin(""), self.facts.main
        )

    @contextmanager
    def _locked(self, cursor: compat.Connection, writer: str) -> Iterator[int]:
        """Hold the server's lock over a current replica. Gives the time of the writer's last event there."""
        store = self._store(cursor)
        with self._server.writing(self.site.position(store), writer) as head:
            self._take_changes(store, head)
            self._present(store)
            self._held = head, writer
            yield head.delivered_us

    def _deliver_parcel(self, cursor: compat.Connection, parcel: Parcel) -> None:
        """Its views wait for our own events, without which the catalog may be ahead of the records."""
        events = parcel.events()
        extensions = list(self.extensions.values()) if parcel.writer == self.instance else []
        is_done = False
        while not is_done:
            with self._locked(cursor, parcel.writer) as delivered_us:
                events = [event for event in events if event.time_us > delivered_us]
                step, is_done = events[:_PARCEL_STEP], len(events) <= _PARCEL_STEP
                with self._batch(self._store(cursor), step) as nodes:
                    batch = self._live(nodes, cursor, step)
                    batch.cover_for_views()
                    for extension in extensions:
                        extension.on_flush(batch, step)
                    self._postponed |= self._postpone(nodes)
                    if is_done and parcel.is_last:
                        departure.drop_objects_in_memory(nodes, parcel.writer, batch.now_us)
            for extension in extensions:
                extension.after_flush()
        parcel.discard()

    @contextmanager
    def _batch(self, store: Store, events: list[Event]) -> Iterator[Nodes]:
        """The changes go to the server first. The replica gets them once they are committed there."""
        (head, writer), origin = self._held, self.origin("")
        workspace = Workspace(store)
        nodes = Nodes(workspace)
        with store.transaction():
            apply_in_their_place(nodes, self._in_server_time(events))
            attached = [container_of(db, origin) for db in self.databases(store.cursor).values()]
            departure.postpone_views(nodes, attached)
            yield nodes
        changes = workspace.changes() + self.site.team_settings(workspace.settings, origin)
        if changes or events:
            if writer == self.instance:
                self._start_journal()  # should we die, the journal has our objects in memory dropped
            version, rows = self._server.commit(head, changes, writer, events[-1].time_us if events else 0)
            self.site.apply(store, rows, version)
            workspace.settings["version"] = version
            self.generation += 1
        self._present(store)

    def _in_server_time(self, events: Sequence[Event]) -> Sequence[Event]:
        offset_us = self._server.offset_us
        return (
            [replace(event, time_us=event.time_us + offset_us) for event in events] if offset_us else events
        )

    def _live(self, nodes: Nodes, cursor: compat.Connection, events: list[Event]) -> Batch:
        batch = super()._live(nodes, cursor, events)
        batch.began_us += self._server.offset_us
        batch.now_us += self._server.offset_us
        return batch
