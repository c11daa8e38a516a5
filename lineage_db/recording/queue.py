"""The committed events that one consumer has not taken yet: in memory, and in a journal."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from lineage_db.errors import Warnings
from lineage_db.history import clock
from lineage_db.history.events import Event
from lineage_db.history.journal import Journal
from lineage_db.recording.pending import Pending, PendingEvents


class EventQueue:
    """Its lock is the innermost: nothing that holds it waits for DuckDB, a server or an import."""

    def __init__(self, warnings: Warnings, without_journal: str) -> None:
        """`without_journal` is the warning to give if the journal cannot be written."""
        self._warnings = warnings
        self._without_journal = without_journal
        self._lock = threading.RLock()
        self._pending = PendingEvents()
        self._journal: Journal | None = None
        self._text_size = self._discarded_us = self._journaled_us = 0

    def __len__(self) -> int:
        return len(self._pending)

    @property
    def has_journal(self) -> bool:
        return self._journal is not None

    def exceeds(self, events: int, characters: int) -> bool:
        """Whether this many events wait, or about this much text has been journaled since the last flush."""
        return len(self._pending) >= events or self._text_size > characters

    @property
    def is_in_use_here(self) -> bool:
        """Whether this thread is in the middle of one of the methods, as a finalizer may find it."""
        return bool(self._lock._is_owned())  # type: ignore[attr-defined]

    def add(
        self,
        committed: Iterable[Pending],
        listeners: Iterable[Callable[[Event], None]] = (),
        *,
        stamp: bool = True,
    ) -> None:
        """Stamp, journal and queue events. One that was added before an interruption is passed over."""
        with self._lock:
            for pending in committed:
                event = pending.event
                if event.time_us and (pending in self._pending or event.time_us <= self._discarded_us):
                    continue
                if stamp:
                    event.time_us = clock.now_us()
                self._text_size += 100 + len(event.sql or "")
                if self._journal:
                    self._write_down(self._journal, pending)
                self._pending.add(pending)
                for listener in listeners:
                    listener(event)

    def restore(self, events: Iterable[Event]) -> None:
        """Queue the events of a process that died, with the times that they have."""
        with self._lock:
            restored = list(map(Pending, events))
            for pending in restored:
                clock.stay_after(pending.event.time_us)
            self._pending = PendingEvents((*restored, *self._pending))

    def end_repeats(self) -> None:
        """Something has happened for which it matters which events came before."""
        with self._lock:
            self._pending.end_repeats()

    def take(self) -> list[Event]:
        """The waiting events. They go on waiting until `discard_through`."""
        with self._lock:
            self._pending.end_repeats()
            taken = list(self._pending)
        return [pending.event.exact() for pending in taken]

    def discard_through(self, time_us: int) -> None:
        """The events up to a moment are in the history."""
        with self._lock:
            later = [pending for pending in self._pending if pending.event.time_us > time_us]
            if len(later) < len(self._pending):
                self._discarded_us = max(self._discarded_us, time_us)
                self._pending, self._text_size = PendingEvents(later), 0
                with self._guarding_journal():
                    if self._journal:
                        self._journal.keep_only(pending.event for pending in later)

    def start_journal(self, start: Callable[[], Journal]) -> None:
        """From now on, write to a new journal. It begins with the events that wait."""
        with self._guarding_journal():
            journal = start()
            with self._lock:
                self.close_journal(remove=False)
                self._journal = journal
                for pending in self._pending:
                    journal.append(pending.event)

    def spill(self, start: Callable[[], Journal]) -> None:
        """Free the memory: the waiting events stay in today's journal, and later ones go to a new one."""
        with self._guarding_journal():
            journal = start()
            with self._lock:
                self.close_journal(remove=False)
                self._journal, self._pending, self._text_size = journal, PendingEvents(), 0

    def close_journal(self, *, remove: bool | None = None) -> None:
        """By default the file stays only if events wait in it."""
        with self._lock:
            journal, self._journal = self._journal, None
            if journal:
                journal.close(remove=not self._pending if remove is None else remove)

    def clear(self) -> None:
        with self._lock:
            self._pending, self._text_size = PendingEvents(), 0

    def _write_down(self, journal: Journal, pending: Pending) -> None:
        event = pending.event
        # A repeat of a write without sources only moves a timestamp: once a second is enough.
        if pending.is_bare and event.time_us < self._journaled_us + 1_000_000 and journal.has(event):
            return
        self._journaled_us = event.time_us
        try:
            journal.append(event)
        except Exception as error:  # whatever it is, the event must still be queued
            self._lose_journal(error)

    @contextmanager
    def _guarding_journal(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._lose_journal(error)

    def _lose_journal(self, error: Exception) -> None:
        self._warnings.once(self._without_journal, error)
        self.close_journal(remove=False)
