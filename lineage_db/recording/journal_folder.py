"""A folder of journals, in which events wait for a history that their writer cannot reach.

A writer has a lock, `START-WRITER.lock`, and journals, `START-WRITER.NUMBER.lineage`. Once the lock is free,
any other writer may deliver them.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lineage_db.history import clock, journal
from lineage_db.history.events import Event
from lineage_db.recording import file_locks


class JournalSegment(NamedTuple):
    """One file of a writer's journal."""

    path: Path
    writer: str
    #: Nothing more is written to it.
    is_closed: bool
    #: Its writer is gone, and left nothing later.
    is_last: bool

    def events(self) -> list[Event]:
        try:
            return journal.read(str(self.path), self.writer)
        except FileNotFoundError:
            return []  # another writer has just delivered it

    def discard(self) -> None:
        file_locks.remove(
            Path(f"{self.path}.new"), self.path, *([_lock_of(self.path)] if self.is_last else [])
        )


class JournalFolder:
    def __init__(self, path: str | os.PathLike[str], writer: str) -> None:
        self._path = Path(path)
        self._writer = writer
        self._lock_file = self._path / f"{clock.now_us():020}-{writer}.lock"
        self._numbers = itertools.count()
        self._lock: file_locks.FileLock | None = None
        self._current: Path | None = None

    @property
    def is_writing(self) -> bool:
        return self._current is not None

    def start_journal(self) -> journal.Journal:
        """The one before it becomes a closed segment."""
        self._lock = self._lock or self._take_lock()
        path = self._lock_file.with_suffix(f".{next(self._numbers):06}.lineage")
        started = journal.Journal(str(path), self._writer)
        self._current = path
        return started

    def segments(self, is_ours: Callable[[str], bool] = lambda _: False) -> list[JournalSegment]:
        """What can be delivered, oldest first. A writer that `is_ours` need not be gone for that."""
        found = []
        for lock, group in itertools.groupby(sorted(self._path.glob("*-*.*.lineage")), _lock_of):
            paths, writer = list(group), lock.stem.partition("-")[2]
            if lock == self._lock_file:
                found += [
                    JournalSegment(path, writer, True, False) for path in paths if path != self._current
                ]
            elif not file_locks.is_locked(lock):
                found += [JournalSegment(path, writer, True, path == paths[-1]) for path in paths]
            elif is_ours(writer):
                found += [JournalSegment(path, writer, path != paths[-1], False) for path in paths]
        return found

    def close(self) -> None:
        if self._lock:
            self._lock.release()
            file_locks.remove(self._lock_file)
        with suppress(OSError):
            self._path.rmdir()

    def _take_lock(self) -> file_locks.FileLock:
        with suppress(OSError):  # another writer may remove the empty folder in between
            file_locks.create_folder(self._path)
            return file_locks.FileLock(self._lock_file)
        file_locks.create_folder(self._path)
        return file_locks.FileLock(self._lock_file)


def _lock_of(segment: Path) -> Path:
    return segment.with_suffix("").with_suffix(".lock")
