"""The thread that delivers to a server in the background, so that no statement waits for the network."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import nullcontext

_WORKERS: set[BackgroundWorker] = set()
_halted = threading.local()


class BackgroundWorker:
    """A thread that calls `work` whenever it is woken, and after each pause that `work` asks for."""

    def __init__(
        self,
        name: str,
        work: Callable[[], float | None],
        *,
        first_pause: float | None = 0,
        lock: threading.Condition | None = None,
        finish: Callable[[], None] = lambda: None,
    ) -> None:
        """`work` runs under `lock`, and returns the seconds until it is due again, or None for never.

        `finish` is the last thing that the thread does.
        """
        self._work, self._finish, self._lock = work, finish, lock
        self._alarm = threading.Event()
        self._is_stopped = False
        # A finalizer tells our threads by their names, and closes no connection on them.
        self.thread = threading.Thread(
            target=self._run, args=[first_pause], name=f"lineage_db {name}", daemon=True
        )
        _WORKERS.add(self)
        self.thread.start()

    def wake(self) -> None:
        self._alarm.set()

    def stop(self) -> None:
        """It starts no further work."""
        self._is_stopped = True
        self._alarm.set()

    def join(self, seconds: float) -> bool:
        """Wait for the thread to end, and say whether it has. The caller may hold the lock."""
        with self._lock or nullcontext():
            if self._lock is None or self._lock.wait_for(lambda: self not in _WORKERS, seconds):
                self.thread.join(seconds)
        return not self.thread.is_alive()

    def _run(self, pause: float | None) -> None:
        while True:
            self._alarm.wait(pause)
            with self._lock or nullcontext():
                self._alarm.clear()
                if self._is_stopped:
                    _WORKERS.discard(self)
                    if self._lock:
                        self._lock.notify_all()
                    break
                pause = self._work()
        self._finish()


def _halt() -> None:
    """A child forked in the middle of a delivery would inherit locks that no thread of its own will free."""
    _halted.locks = [worker._lock for worker in sorted(_WORKERS.copy(), key=id) if worker._lock]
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
