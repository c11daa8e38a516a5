"""One thread at a time talks to the server. The flush lock cannot ensure that: each wait lets it go."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ServerLock:
    def __init__(self, waiting: threading.Condition) -> None:
        self._waiting = waiting
        self.holder: threading.Thread | None = None

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Gives whether it was taken just now, or this thread had it already."""
        with self._waiting:
            if self.holder is threading.current_thread():
                yield False
                return
            self._waiting.wait_for(lambda: self.holder is None)
            try:
                self.holder = threading.current_thread()
                yield True
            finally:
                self.holder = None
                self._waiting.notify_all()
