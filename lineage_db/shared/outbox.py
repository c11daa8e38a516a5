"""The journals of this machine's writers. They hold each event until the server has it.

A writer has a lock, `START-INSTANCE.lock`, and journals, `START-INSTANCE.NUMBER.lineage`. Once the lock
is free, any other writer delivers them.
"""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lineage_db.history import clock
from lineage_db.history.events import Event
from lineage_db.shared import folder

if TYPE_CHECKING:
    from lineage_db.history.journal import Journal


class Parcel(NamedTuple):
    """A journal to which nothing more is written."""

    path: Path
    #: The `Origin.instance` of its events.
    writer: str
    #: Its writer is gone, and left nothing later.
    is_last: bool

    def events(self) -> list[Event]:
        from lineage_db.history import journal

        try:
            return journal.read(str(self.path), self.writer)
        except FileNotFoundError:
            return []  # another writer has just delivered it

    def discard(self) -> None:
        folder.remove(Path(f"{self.path}.new"), self.path, *([_lock_of(self.path)] if self.is_last else []))


class Outbox:
    def __init__(self, place: Path, writer: str) -> None:
        self.folder = place
        self._writer = writer
        self._lock = place / f"{clock.now_us():020}-{writer}.lock"
        self._numbers = itertools.count()
        self._claim: folder.Claim | None = None
        self._current: Path | None = None

    def start_journal(self) -> Journal:
        """The one before it becomes a parcel."""
        from lineage_db.history.journal import Journal

        folder.create(self.folder)
        self._claim = self._claim or folder.Claim(self._lock)
        path = self._lock.with_suffix(f".{next(self._numbers):06}.lineage")
        journal = Journal(str(path), self._writer)
        self._current = path
        return journal

    def parcels(self) -> list[Parcel]:
        """Oldest first."""
        found = []
        for lock, group in itertools.groupby(sorted(self.folder.glob("*-*.*.lineage")), _lock_of):
            paths, writer = list(group), lock.stem.partition("-")[2]
            if lock == self._lock:
                found += [Parcel(path, writer, False) for path in paths if path != self._current]
            elif not folder.is_claimed(lock):
                found += [Parcel(path, writer, path == paths[-1]) for path in paths]
        return found

    def close(self) -> None:
        if self._claim:
            self._claim.release()
            folder.remove(self._lock)


def _lock_of(journal: Path) -> Path:
    return journal.with_suffix("").with_suffix(".lock")
