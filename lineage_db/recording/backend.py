"""What a recorder needs of the place where a history is kept."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol

from lineage_db.engine import compat
from lineage_db.errors import Warnings
from lineage_db.history.store import Store
from lineage_db.recording.flusher import Flusher
from lineage_db.recording.queue import EventQueue

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch


class RecorderParts(NamedTuple):
    """What a recorder lends to its backend, and to nobody else."""

    cursor: compat.Connection
    #: The flush lock. The recorder holds it around every call, but for `has_work` and `flush_in_background`.
    lock: threading.RLock
    queue: EventQueue
    flusher: Flusher
    warnings: Warnings
    #: `Recorder.has_work` and `Recorder.write`, for a backend that has a thread.
    has_work: Callable[[], bool]
    write: Callable[[], object]


class HistoryBackend(Protocol):
    """`local.py` keeps a history in a DuckDB database, and `postgres/backend.py` on a server."""

    def connect(self) -> None:
        """A first connection is open. Attach what is needed, and replay what a dead process left."""

    def start_journal(self) -> None:
        """The first lasting event is about to be queued."""

    def reset_journal(self) -> bool:
        """The history's database is about to be replaced or detached. Is `start_journal` due again?"""

    def has_history(self) -> bool: ...

    def has_work(self) -> bool:
        """Whether anything waits for a flush, besides the events in the queue."""

    def flush_in_background(self) -> bool:
        """Leave a flush that is due to someone else. False if it is the caller's to do."""

    def spill(self) -> bool:
        """Flushes fail, and many events wait. Keep them on disk only, if that can be done."""

    def reading(self) -> AbstractContextManager[Store]:
        """The history, with all that other writers have added."""

    def editing(self, *, every_view: bool) -> AbstractContextManager[Batch]:
        """One flush: the steps of `Flusher` in one transaction, with the caller's block in the middle."""

    def write(self) -> None:
        """A flush with no block of the caller's, which may therefore be tried more than once."""

    def close(self, flush: Callable[[], None]) -> None:
        """The last connection closes. `flush` is a last try that only warns. Nothing stays open."""
