"""The backend of a forked worker, which has inherited its parent's connection.

The history is the parent's to write. So the worker only journals, into the folder where the parent's next
flush looks.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from lineage_db.errors import LineageError
from lineage_db.history.store import Store
from lineage_db.recording.backend import RecorderParts
from lineage_db.recording.location import HistoryLocation

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch
    from lineage_db.recording.journal_folder import JournalFolder


class ForkedBackend:
    def __init__(self, location: HistoryLocation, parts: RecorderParts) -> None:
        self._location = location
        self._queue = parts.queue
        self._folder: JournalFolder | None = None

    def connect(self) -> None:
        pass

    def start_journal(self) -> None:
        from lineage_db.recording.journal_folder import JournalFolder

        if self._location.main.encrypted:
            raise LineageError("a forked worker would have to journal an encrypted database in plain text")
        self._folder = JournalFolder(
            self._location.waiting_folder, f"{self._location.instance}f{os.getpid()}"
        )
        self._queue.start_journal(self._folder.start_journal)

    def reset_journal(self) -> bool:
        return False

    def has_history(self) -> bool:
        return True

    def has_work(self) -> bool:
        return False

    def flush_in_background(self) -> bool:
        self.spill()
        return True

    def spill(self) -> bool:
        if self._folder and self._queue.has_journal:
            self._queue.spill(self._folder.start_journal)
        return self._queue.has_journal

    def reading(self) -> AbstractContextManager[Store]:
        raise LineageError("a forked worker cannot use the history of a connection that it has inherited")

    def editing(self, *, every_view: bool) -> AbstractContextManager[Batch]:
        raise LineageError("a forked worker cannot change the history of a connection that it has inherited")

    def write(self) -> None:
        self.editing(every_view=False)

    def close(self, flush: Callable[[], None]) -> None:
        self._queue.close_journal(remove=False)
        if self._folder:
            self._folder.close()
