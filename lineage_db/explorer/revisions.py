"""One state of a history, with what has been worked out about it. The page asks many small questions."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError
from lineage_db.explorer.atlas import Atlas
from lineage_db.explorer.marks import Marks
from lineage_db.explorer.queries import run

K = TypeVar("K")
V = TypeVar("V")

_KEPT_REVISIONS, _KEPT_MOMENTS = 2, 4
_lock = threading.RLock()


class Revision:
    def __init__(self, con: Connection, key: str, title: str) -> None:
        self.key = key
        self.title = title
        self.marks = Marks(con)
        self._atlases: dict[int | None, Atlas] = {}
        self._moments: dict[int, list[int]] = {}

    def atlas(self, con: Connection, moment_us: int | None) -> Atlas:
        def read() -> Atlas:
            if moment_us is not None and moment_us < (run(con, "vacuumed")[0][0] or 0):
                raise LineageError("the history of that moment was vacuumed")
            return Atlas(con, moment_us)

        return _recall(self._atlases, moment_us, read, _KEPT_MOMENTS)

    def moments(self, con: Connection, limit: int) -> list[int]:
        return _recall(self._moments, limit, lambda: [us for (us,) in run(con, "moments", limit=limit)], 2)


_revisions: dict[tuple[str, str], Revision] = {}


def current(con: Connection) -> Revision:
    """The key is a hash of the records, so it holds for any connection."""
    ((key, title),) = run(con, "revision")
    return _recall(_revisions, (key, title), lambda: Revision(con, key, title), _KEPT_REVISIONS)


def _recall(kept: dict[K, V], key: K, make: Callable[[], V], limit: int) -> V:
    with _lock:
        kept[key] = kept.pop(key) if key in kept else make()
        if len(kept) > limit:
            del kept[next(iter(kept))]
        return kept[key]
