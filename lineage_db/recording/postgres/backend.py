"""A history on PostgreSQL.

A statement goes to a journal in this machine's state folder. A delivery brings the `replica` up to date,
applies the events to a workspace over it, and commits the changed records under the `server`'s lock, together
with a receipt, so that no event is applied twice. A worker does that in the background; a lineage query
does it first, and then reads the replica. The replica gets our own records as it gets those of others: from
the server, when it is next needed. They wait in its `overlay`, so that most deliveries write nothing to it.

Writers seldom touch the same records, so a delivery takes the lock only to commit. If another writer has by
then changed anything that it looked up, it starts again, and holds the lock throughout.

All of it runs under the flush lock, which is let go during every wait for the server. No DuckDB
transaction is open then, so the user's CHECKPOINT or DETACH never waits for the network.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import duckdb

from lineage_db.engine.cache import CatalogCache
from lineage_db.errors import LineageError
from lineage_db.history.events import Event
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.store import LogRow, Store
from lineage_db.recording import location
from lineage_db.recording.backend import RecorderParts
from lineage_db.recording.journal_folder import JournalFolder, JournalSegment
from lineage_db.recording.out_of_order import apply_in_their_place
from lineage_db.recording.postgres import writer_cleanup
from lineage_db.recording.postgres.address import Address
from lineage_db.recording.postgres.naming import container_of
from lineage_db.recording.postgres.overlay import Overlay
from lineage_db.recording.postgres.replica import Replica
from lineage_db.recording.postgres.server import Head, Server
from lineage_db.recording.postgres.server_lock import ServerLock
from lineage_db.recording.worker import BackgroundWorker

#: The seconds between two deliveries. Within these limits they take a fiftieth of the process's time.
SHORTEST_PAUSE, LONGEST_PAUSE, _REST = 1.0, 10.0, 50
#: While the server is away, events beyond this many wait on disk only.
_MAX_IN_MEMORY = 5000
#: A segment is delivered this many events at a time, so that other writers get their turn.
_SEGMENT_STEP = 2000


class _Overtaken(Exception):
    """The server has changed in a way that a delivery without its lock should have known of."""


class PostgresBackend:
    def __init__(self, address: Address, replica: Replica, cache: CatalogCache, parts: RecorderParts) -> None:
        self._replica = replica
        self._overlay: Overlay | None = None
        self._cache = cache
        self._parts = parts
        self._cursor, self._queue, self._flusher = parts.cursor, parts.queue, parts.flusher
        self._journals = JournalFolder(replica.waiting_folder, replica.instance)
        waiting = threading.Condition(parts.lock)
        self._server_lock = ServerLock(waiting)
        self._server = Server(address, waiting, Path(replica.waiting_folder, "silent"))
        self._has_segments = self._is_writer = self._is_closing = self._has_objects_in_memory = False
        #: How many deliveries have failed in the background.
        self._failures = 0
        self._is_failing = False
        self._pause = SHORTEST_PAUSE
        #: The changed names whose views are still to be derived, and when they changed.
        self._postponed: dict[str, int] = {}
        self._worker = BackgroundWorker("delivery", self._work, first_pause=self._pause, lock=waiting)

    def connect(self) -> None:
        self._store()  # attach it while that is still allowed
        self._has_segments = bool(self._journals.segments())

    def start_journal(self) -> None:
        if not self._is_writer:
            self._queue.start_journal(self._journals.start_journal)
            self._is_writer = True

    def reset_journal(self) -> bool:
        """Whatever happens to the user's database, the journal belongs to the server."""
        return False

    def has_history(self) -> bool:
        return True

    def has_work(self) -> bool:
        return self._has_segments or bool(self._postponed)

    def flush_in_background(self) -> bool:
        self._replica.see(self._flusher.databases(), self._flusher.origin())
        if not self._is_failing:
            self._worker.wake()
        return True

    def spill(self) -> bool:
        if self._queue.has_journal and len(self._queue) > _MAX_IN_MEMORY:
            self._queue.spill(self._journals.start_journal)
            self._has_segments = True
        return self._queue.has_journal

    @contextmanager
    def reading(self) -> Iterator[Store]:
        with self._caught_up() as store:
            store.write_waiting()
            yield store.tables

    @contextmanager
    def editing(self, *, every_view: bool) -> Iterator[Batch]:
        with self._caught_up(), self._writing(self._replica.instance) as head:
            self._queue.discard_through(head.delivered_us)  # the answer to a commit was lost
            with self._flushing(head, every_view=every_view) as batch:
                yield batch

    def write(self) -> None:
        with self._caught_up() as store:
            # Any commit overtakes a delivery that queries whole tables, as the last one may have done.
            if not (self._flusher.is_reconcile_due or store.reads.has_queries):
                with suppress(_Overtaken):
                    with self._flushing(None, every_view=False):
                        pass
                    return
            with self.editing(every_view=False):
                pass

    def close(self, flush: Callable[[], None]) -> None:
        """A delivery may be under way. If that fails, closing does not wait a second time."""
        self._is_closing, failures, is_settled = True, self._failures, False
        try:
            with self._server_lock.held():
                pass
            is_settled = self._deliver_the_rest(has_just_failed=self._failures > failures)
        finally:
            self._queue.close_journal(remove=is_settled)
            self._journals.close()
            self._server.connection.close()
            with suppress(duckdb.Error):
                self._replica.close(self._cursor)
            self._worker.stop()
            self._worker.join(SHORTEST_PAUSE)

    def _store(self) -> Overlay:
        if self._overlay is None:
            self._overlay = Overlay(self._replica.store(self._cursor, {}), self._write_to_replica)
        return self._overlay

    def _position(self) -> int:
        """The server's version that the replica and its overlay add up to; 0 for none."""
        store = self._store()
        written = self._replica.position(store.tables)
        return written if store.version is None else store.version

    def _is_in_background(self) -> bool:
        return threading.current_thread() is self._worker.thread

    def _reconcile(self, batch: Batch, *, every_view: bool) -> None:
        """The worker leaves the catalog alone while that may be ahead of the events."""
        if not self._is_in_background():
            self._flusher.reconcile(batch, every_view=every_view)
        elif self._flusher.is_reconcile_due:
            with self._flusher.holding_catalog() as is_quiet:
                if is_quiet:
                    self._flusher.reconcile(batch, every_view=every_view)
                    batch.derive_views()

    def _derive_or_postpone(self, batch: Batch) -> dict[str, int]:
        with self._flusher.holding_catalog() as is_quiet:
            if is_quiet:
                batch.derive_views()
        return self._postpone(batch)

    def _postpone(self, batch: Batch) -> dict[str, int]:
        writer_cleanup.postpone_views(batch, attached=())  # should we die first
        postponed, batch.changed_names = batch.changed_names, {}
        return postponed

    def _work(self) -> float:
        started = time.thread_time()
        self._is_failing = not self._deliver_in_background()
        pause = 2 * self._pause if self._is_failing else _REST * (time.thread_time() - started)
        self._pause = min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)
        return self._pause

    def _deliver_in_background(self) -> bool:
        try:
            if self._server_lock.holder is None and not self._is_closing and self._parts.has_work():
                with self._server_lock.held():
                    self._server.probe()
                    self._catch_up()
                    self._parts.write()
        except Exception as error:
            self._failures += 1
            self._report(error)
            self.spill()
            return False
        return True

    def _deliver_the_rest(self, *, has_just_failed: bool) -> bool:
        """Whether nothing is left for the next process to do."""
        instance = self._replica.instance
        try:
            self._has_segments = bool(self._journals.segments())  # forked workers may have left some
            is_due = self._parts.has_work() or (self._is_writer and self._flusher.is_reconcile_due)
            if is_due or self._has_objects_in_memory:
                if has_just_failed:
                    return False
                with self._server_lock.held():
                    self._server.probe()
                with self.editing(every_view=False) as batch:
                    batch.derive_views()
                    writer_cleanup.drop_objects_in_memory(batch, instance, batch.now_us)
        except Exception as error:
            self._report(error)
            return False
        return True

    def _report(self, error: Exception) -> None:
        message = f"lineage waits in {self._replica.waiting_folder} until it can be delivered"
        self._parts.warnings.once(message, error, quotes_no_sql=isinstance(error, LineageError))

    @contextmanager
    def _caught_up(self) -> Iterator[Overlay]:
        with self._server_lock.held() as is_new:
            if is_new:
                self._catch_up()
            yield self._store()

    def _catch_up(self) -> None:
        """Without the server's lock, so that a long load holds up no writer. Then deliver what was left."""
        self._load()
        if segments := self._journals.segments():
            for segment in segments:
                self._deliver_segment(segment)
            self._load()
        self._has_segments = False
        self._present()

    def _load(self) -> None:
        position = self._position()
        if self._server.is_ahead_of(position):
            with self._server.reading(position) as head:
                self._take_changes(head)
        if self._store().is_full:
            self._store().write_waiting()

    def _take_changes(self, head: Head) -> None:
        store = self._store()
        if head.version == self._position():
            return
        self._flusher.history_changed()
        if not head.knows_position:  # the copy is new or too old, or the server was restored
            store.clear()
            self._replica.clear(store.tables)
            self._flusher.request_reconcile()
        if head.version:
            store.receive(self._server.changes(self._position()), head.version)
        self._flusher.history_changed()

    def _write_to_replica(self, rows: Iterable[LogRow], version: int) -> None:
        try:
            self._replica.apply(self._store().tables, rows, version)
        finally:
            self._flusher.history_changed()
        self._present()

    def _present(self) -> None:
        store = self._store().tables
        if self._replica.present(store, self._flusher.databases(), self._flusher.origin(), self._cache.main):
            self._flusher.history_changed()

    @contextmanager
    def _writing(self, writer: str) -> Iterator[Head]:
        """Hold the server's lock over a current replica."""
        with self._server.writing(self._position(), writer) as head:
            self._take_changes(head)
            self._present()
            yield head

    @contextmanager
    def _writing_unless_overtaken(self, writer: str, events: Sequence[Event]) -> Iterator[Head]:
        """Take the lock for a batch that was made without it."""
        position = self._position()
        with self._server.writing(position, writer) as head:
            self._take_changes(head)
            is_repeat = bool(events) and events[0].time_us <= head.delivered_us  # a commit's answer was lost
            if not is_repeat and (head.version == position or self._store().still_gives_reads(position)):
                yield head
                return
        raise _Overtaken  # out here, where it does not end the connection

    @contextmanager
    def _flushing(self, head: Head | None, *, every_view: bool) -> Iterator[Batch]:
        """The steps of a flush. `head` is None unless we hold the server's lock."""
        flusher = self._flusher
        databases, settings = flusher.databases(), location.set_up(self._store().tables)
        events = flusher.take(self._queue, {})
        with self._batch(head, self._replica.instance, events, is_flush=True) as batch:
            self._reconcile(batch, every_view=every_view)
            batch.changed_names = self._postponed | batch.changed_names
            yield batch
            postponed = self._derive_or_postpone(batch) if self._is_in_background() else {}
            flusher.complete(batch, events, settings)
        flusher.committed(self._queue)
        self._postponed = postponed
        if flusher.databases() != databases:
            flusher.request_reconcile()

    def _deliver_segment(self, segment: JournalSegment) -> None:
        """Its views wait for our own events, without which the catalog may be ahead of the records."""
        events = [event.exact() for event in segment.events()]
        is_ours, is_done = segment.writer == self._replica.instance, False
        while not is_done:
            with self._writing(segment.writer) as head:
                events = [event for event in events if event.time_us > head.delivered_us]
                step, is_done = events[:_SEGMENT_STEP], len(events) <= _SEGMENT_STEP
                with self._batch(head, segment.writer, step) as batch:
                    batch.settle()
                    if is_ours:
                        self._flusher.on_flush(batch, step)
                    self._postponed |= self._postpone(batch)
                    if is_done and segment.is_last:
                        writer_cleanup.drop_objects_in_memory(batch, segment.writer, batch.now_us)
            if is_ours:
                self._flusher.after_flush()
        segment.discard()

    @contextmanager
    def _batch(
        self, head: Head | None, writer: str, events: Sequence[Event], *, is_flush: bool = False
    ) -> Iterator[Batch]:
        """A batch over the replica, whose changes go to the server."""
        store, origin, offset_us = self._store(), self._flusher.origin(), self._server.offset_us
        store.forget_reads()
        with self._flusher.open_batch(store, events, offset_us) as batch:
            applied = self._flusher.with_measurements(events) if is_flush else events
            apply_in_their_place(
                batch, [replace(event, time_us=event.time_us + offset_us) for event in applied]
            )
            attached = [container_of(database, origin) for database in self._flusher.databases().values()]
            writer_cleanup.postpone_views(batch, attached)
            yield batch
        changes = chain(batch.changes(), self._replica.team_settings(batch.settings))
        if (first := list(islice(changes, 1))) or events:
            if writer == self._replica.instance:
                self.start_journal()  # should we die, the journal has our objects in memory dropped
                self._has_objects_in_memory |= writer_cleanup.has_objects_in_memory(batch, writer)
            delivered_us = events[-1].time_us if events else 0
            with nullcontext(head) if head else self._writing_unless_overtaken(writer, events) as current:
                version = self._server.commit(current, chain(first, changes), writer, delivered_us)
            batch.settings["version"] = version
