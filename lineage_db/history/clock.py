"""Microseconds since 1970 that never repeat or go back, so that events have a total order."""

from __future__ import annotations

import threading
import time

_lock = threading.RLock()
_last_us = 0


def now_us() -> int:
    global _last_us
    with _lock:
        _last_us = max(time.time_ns() // 1000, _last_us + 1)
        return _last_us


def stay_after(time_us: int) -> None:
    """Keep ahead of a stored history, should this machine's clock be behind."""
    global _last_us
    with _lock:
        _last_us = max(_last_us, time_us)
