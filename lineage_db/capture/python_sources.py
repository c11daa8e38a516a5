"""The queries behind the Python relations of one connection."""

from __future__ import annotations

import re
import sys
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from lineage_db.engine import compat
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.frames.following import Followed

_KEPT_RESULTS, _KEPT_FRAMES = 256, 1000
_SOURCE_NAME = rf"{compat.PYTHON_SOURCE_PREFIX}\w+"


class _Captured(NamedTuple):
    query: str
    #: The handles that the query names. They live as long as it does.
    inner: list[object]


class PythonSources:
    """The queries behind names that one connection's catalog cannot explain."""

    def __init__(self) -> None:
        #: Gives what DuckDB finds under a name among its caller's variables. The wrapper sets it.
        self.find_variable: Callable[[str], object] = lambda name: None
        #: By folded (catalog, name). 1.5 keeps no SQL for a view that was made from a relation.
        self.views: dict[tuple[str, str], str] = {}
        #: The query that gave the rows kept under a name, and the recorder's `change_count` when it ran.
        self.results: dict[str, tuple[str, int]] = {}
        self.latest_read: tuple[weakref.ref[Any], str] | None = None
        #: By folded name.
        self._frames: dict[str, tuple[Followed, weakref.ref[Any]]] = {}
        self._handles: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._captured: weakref.WeakKeyDictionary[Any, _Captured] = weakref.WeakKeyDictionary()

    def has_frames(self) -> bool:
        """False as long as no frame has been followed, when asking about one would cost an import."""
        return "lineage_db.frames.following" in sys.modules

    def followed(self, value: object) -> Followed | None:
        if value is None or not self.has_frames():
            return None
        from lineage_db.frames.following import followed

        return followed(value)

    def note_frame(self, name: str, value: object) -> None:
        """DuckDB has put an object under a name, or None. It keeps a frame's columns as they are now."""
        self._frames.pop(fold(name), None)
        if found := self.followed(value):
            if len(self._frames) >= _KEPT_FRAMES:
                del self._frames[next(iter(self._frames))]
            self._frames[fold(name)] = found, weakref.ref(value)

    def frame(self, name: str) -> Followed | None:
        """None also for a frame that has changed since: DuckDB sees some changes, and not others."""
        then, frame = self._frames.get(fold(name), (None, None))
        now = self.followed(frame and frame())
        if then is None or now is None or now == then:
            return then
        from lineage_db.frames.following import either

        return either(then, now)

    def capture(self, handle: Any, query: str) -> None:
        """DuckDB has put a relation under the name of `handle`."""
        self._handles[handle.name] = handle
        self._captured[handle] = _Captured(
            query, list(map(self._handles.get, re.findall(_SOURCE_NAME, query)))
        )

    def keep_result(self, name: str, query: str, change_count: int) -> None:
        if len(self.results) >= _KEPT_RESULTS:
            del self.results[next(iter(self.results))]
        self.results[name] = (query, change_count)

    def query(self, name: str, change_count: int) -> str | None:
        """None for rows whose query, after some DDL, may no longer mean the tables that it read."""
        if (handle := self._handles.get(name)) is not None:
            return self._captured[handle].query
        query, ran_at = self.results.get(name, (None, change_count))
        return query if ran_at == change_count else None
