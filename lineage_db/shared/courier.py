"""The thread that delivers in the background, so that no statement waits for the server."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

#: The seconds between two deliveries. Within these limits they take a fiftieth of the process's time.
SHORTEST_PAUSE, LONGEST_PAUSE, _REST = 1.0, 10.0, 50


class Courier:
    def __init__(self, waiting: threading.Condition, deliver: Callable[[], bool]) -> None:
        """`deliver` runs under the lock of `waiting`, and says whether the server could be reached."""
        self._waiting = waiting
        self._deliver = deliver
        self._alarm = threading.Event()
        self._is_failing = self._is_dismissed = False
        self.thread = threading.Thread(target=self._work, name="lineage_db courier", daemon=True)
        self.thread.start()

    def hurry(self) -> None:
        if not self._is_failing:
            self._alarm.set()

    def dismiss(self) -> None:
        """It starts no further delivery, and so never enters DuckDB again."""
        self._is_dismissed = True
        self._alarm.set()

    def _work(self) -> None:
        pause = SHORTEST_PAUSE
        while not self._is_dismissed:
            self._alarm.wait(pause)
            self._alarm.clear()
            started = time.thread_time()
            with self._waiting:
                if not self._is_dismissed:
                    self._is_failing = not self._deliver()
            pause = 2 * pause if self._is_failing else _REST * (time.thread_time() - started)
            pause = min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)
