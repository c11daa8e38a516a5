"""The thread that delivers in the background, so that no statement waits for the server."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable

#: The seconds between two deliveries. Within these limits they take a fiftieth of the process's time.
SHORTEST_PAUSE, LONGEST_PAUSE, _REST = 1.0, 10.0, 50

_WORKERS: set[BackgroundWorker] = set()
_halted = threading.local()


class BackgroundWorker:
    """A thread that calls `deliver` now and then, and less often while that fails."""

    def __init__(self, waiting: threading.Condition, deliver: Callable[[], bool]) -> None:
        """`deliver` runs under the lock of `waiting`, and says whether the server could be reached."""
        self._waiting = waiting
        self._deliver = deliver
        self._alarm = threading.Event()
        self._is_failing = self._is_stopped = False
        self.thread = threading.Thread(target=self._work, name="lineage_db worker", daemon=True)
        _WORKERS.add(self)
        self.thread.start()

    def hurry(self) -> None:
        if not self._is_failing:
            self._alarm.set()

    def stop(self) -> None:
        """It starts no further delivery. The caller holds the lock, which a plain `join` would not let go."""
        self._is_stopped = True
        self._alarm.set()
        if self.thread is not threading.current_thread():
            with self._waiting:
                if self._waiting.wait_for(lambda: self not in _WORKERS, SHORTEST_PAUSE):
                    self.thread.join(SHORTEST_PAUSE)

    def _work(self) -> None:
        pause = SHORTEST_PAUSE
        while True:
            self._alarm.wait(pause)
            started = time.thread_time()
            with self._waiting:
                if self._is_stopped:
                    _WORKERS.discard(self)
                    self._waiting.notify_all()
                    return
                self._is_failing = not self._deliver()
                if not self._is_stopped:
                    self._alarm.clear()  # what asked for haste meanwhile has mostly been delivered
            pause = 2 * pause if self._is_failing else _REST * (time.thread_time() - started)
            pause = min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)


def _halt() -> None:
    """A child forked in the middle of a delivery would inherit locks that no thread of its own will free."""
    _halted.locks = [worker._waiting for worker in sorted(_WORKERS.copy(), key=id)]
    for lock in _halted.locks:
        lock.acquire()


def _resume() -> None:
    for lock in _halted.locks:
        lock.release()


def _resume_in_child() -> None:
    _resume()
    _WORKERS.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_halt, after_in_parent=_resume, after_in_child=_resume_in_child)
