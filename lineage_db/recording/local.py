"""A history in a DuckDB database: the user's own, or the file given as `history=`.

It has no thread. While we hold the file no other process can read it, so a flush is due only before a
lineage query, at close, and when the queue is long. While another process holds it, our events wait in a
folder beside it, for whoever flushes next.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import duckdb

from lineage_db.history import journal
from lineage_db.history.events import Event
from lineage_db.history.store import Store
from lineage_db.recording import location as locations
from lineage_db.recording.backend import RecorderParts
from lineage_db.recording.location import HistoryLocation

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch
    from lineage_db.recording.journal_folder import JournalFolder, JournalSegment

#: With a writer after it, the setting that tells up to when its waiting events are in the history.
_RECEIPT = "applied "


class LocalBackend:
    def __init__(
        self, location: HistoryLocation, parts: RecorderParts, *, attaches_late: bool = False
    ) -> None:
        """`attaches_late` leaves a `history=` file alone until it is needed: only one can hold it."""
        self._location = location
        self._cursor, self._queue, self._flusher = parts.cursor, parts.queue, parts.flusher
        self._warnings = parts.warnings
        self._attaches_late = attaches_late
        self._is_recovered = False
        self._write = parts.write
        self._waiting: JournalFolder | None = None

    def connect(self) -> None:
        if not self._attaches_late:
            try:
                self._recover()  # this attaches a `history=` file while that is still allowed
            except duckdb.Error as error:
                if not _is_busy(error):
                    raise

    def start_journal(self) -> None:
        location, path = self._location, self._location.journal_path
        if not location.is_durable:
            self._recover()
            return  # setting the history up can wait for the first flush, which may never come
        try:
            self._recover()
            store = self._store()
            locations.set_up(store)
            self._flusher.history_changed()
            if path is not None and not self._is_encrypted():
                journal_id = os.urandom(16).hex()
                with store.transaction():
                    store.set({"journal_id": journal_id, "path": location.path})
                self._queue.start_journal(lambda: journal.Journal(path, journal_id))
        except (duckdb.Error, OSError) as error:
            if path is None or self._is_encrypted():
                raise
            message = f"the history cannot be written just now, so lineage waits in {location.waiting_folder}"
            self._warnings.once(message, error)
            self._queue.start_journal(self._folder().start_journal)

    def reset_journal(self) -> bool:
        self._queue.close_journal()
        return True

    def has_history(self) -> bool:
        return bool(self._store().settings())

    def has_work(self) -> bool:
        return os.path.isdir(self._location.waiting_folder) and bool(self._segments())

    def flush_in_background(self) -> bool:
        return False

    def spill(self) -> bool:
        if self._waiting is None or not self._waiting.is_writing:
            return False
        self._queue.spill(self._waiting.start_journal)
        return True

    @contextmanager
    def reading(self) -> Iterator[Store]:
        self._recover()
        yield self._store()

    @contextmanager
    def editing(self, *, every_view: bool) -> Iterator[Batch]:
        from lineage_db.history.ledger.apply import apply_events

        flusher, location = self._flusher, self._location
        self._recover()
        store = (
            self._store() if location.can_be_written else location.stand_in(self._cursor, flusher.databases())
        )
        settings = locations.set_up(store)
        segments = self._segments() if os.path.isdir(location.waiting_folder) else []
        waited, receipts = _unapplied(segments, settings)
        events = flusher.take(self._queue, settings)
        if events and self._waiting and self._waiting.is_writing:
            receipts[_RECEIPT + location.instance] = events[-1].time_us
        events = sorted((*waited, *events), key=lambda event: event.time_us)
        with flusher.open_batch(store, events) as batch:
            if waited:
                from lineage_db.recording.out_of_order import apply_in_their_place

                apply_in_their_place(batch, flusher.with_measurements(events))
                flusher.request_reconcile()
            else:
                apply_events(batch, flusher.with_measurements(events))
            flusher.reconcile(batch, every_view=every_view)
            yield batch
            flusher.complete(batch, events, settings)
            batch.settings.update(receipts)
            batch.write()
        flusher.committed(self._queue)
        for segment in segments if location.can_be_written else ():
            if segment.is_closed:
                segment.discard()

    def write(self) -> None:
        with self.editing(every_view=False):
            pass

    def close(self, flush: Callable[[], None]) -> None:
        """If the flush fails, the journal stays for the next connection."""
        try:
            flush()
        finally:
            self._queue.close_journal()
            if self._waiting:
                self._waiting.close()

    def _store(self) -> Store:
        return self._location.store(self._cursor, self._flusher.databases())

    def _is_encrypted(self) -> bool:
        database = self._location.database(self._flusher.databases())
        return database is not None and database.encrypted

    def _folder(self) -> JournalFolder:
        from lineage_db.recording.journal_folder import JournalFolder

        self._waiting = self._waiting or JournalFolder(self._location.waiting_folder, self._location.instance)
        return self._waiting

    def _segments(self) -> list[JournalSegment]:
        """The journals of writers that are gone, and of our own forked workers, which share our tables."""
        return self._folder().segments(is_ours=lambda writer: writer.startswith(self._location.instance))

    def _recover(self) -> None:
        """Replay the journal of a process that died, once the history is within reach."""
        if self._is_recovered:
            return
        location, path = self._location, self._location.journal_path
        if location.path and not location.is_embedded:
            self._store()
        if path is None or not os.path.isfile(path):
            self._is_recovered = True
            return
        settings = self._store().settings()
        applied_us = int(settings.get("applied_us", 0))
        left = [
            event for event in journal.read(path, settings.get("journal_id")) if event.time_us > applied_us
        ]
        self._queue.restore(left)
        self._is_recovered = True
        if location.can_be_written:
            if left:
                self._write()
            journal.discard(path)


def _unapplied(
    segments: list[JournalSegment], settings: dict[str, str]
) -> tuple[list[Event], dict[str, object]]:
    """The events that are not in the history yet, and the receipts to store with them."""
    receipts: dict[str, object] = {name: None for name in settings if name.startswith(_RECEIPT)}
    found: list[Event] = []
    for segment in segments:
        name = _RECEIPT + segment.writer
        applied_us = int(settings.get(name, 0))
        events = [event.exact() for event in segment.events() if event.time_us > applied_us]
        receipts[name] = events[-1].time_us if events else receipts.get(name) or applied_us
        found += events
    return found, receipts


def _is_busy(error: duckdb.Error) -> bool:
    """Another process holds the file, or another database of this one."""
    return any(words in str(error) for words in ("lock on file", "file handle conflict", "already open"))
