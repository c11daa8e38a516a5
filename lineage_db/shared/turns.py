"""One thread at a time talks to the server. The recorder's lock cannot ensure that: each wait lets it go."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lineage_db.engine import compat


class Turns:
    def __init__(self, waiting: threading.Condition) -> None:
        self._waiting = waiting
        self.speaker: threading.Thread | None = None
        self._cursor: compat.Connection | None = None

    @contextmanager
    def take(self, cursor: compat.Connection) -> Iterator[bool]:
        """Gives whether the turn is new, or this thread had it already."""
        with self._waiting:
            if self.speaker is threading.current_thread():
                yield False
                return
            self._waiting.wait_for(lambda: self.speaker is None)
            self.speaker, self._cursor = threading.current_thread(), cursor
            try:
                yield True
            finally:
                self.speaker = self._cursor = None
                self._waiting.notify_all()

    def wait_until_unused(self, cursor: compat.Connection) -> None:
        with self._waiting:
            self._waiting.wait_for(lambda: self._cursor is not cursor)
