"""Shows the planner the query behind a Python relation, as if that were a temporary view."""

from __future__ import annotations

import re
import weakref
from typing import Any, NamedTuple

import duckdb

from lineage_db.connection import trampoline
from lineage_db.engine import compat, compat_api
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.model import ObjectKind, Relation
from lineage_db.recording.recorder import Recorder
from lineage_db.text.names import fold

_KEPT_RESULTS = 256
_SOURCE_NAME = re.compile(rf"{compat.PYTHON_SOURCE_PREFIX}\w+")
_IBIS_FRAME = re.compile(r"ibis_\w+_[a-z0-9]{26}")
#: One name for frames whose own names differ from run to run and would each make a gap of their own.
_UNNAMED = Relation("temp", "main", "a source without a name", ObjectKind.VIEW, transient=True)


class _Captured(NamedTuple):
    query: str
    #: The handles that the query names. They live as long as it does.
    inner: list[object]


class PythonSources:
    """The queries behind names that one connection's catalog cannot explain."""

    def __init__(self) -> None:
        #: By folded (catalog, name). 1.5 keeps no SQL for a view that was made from a relation.
        self.views: dict[tuple[str, str], str] = {}
        #: The query that gave the rows kept under a name, and the epoch at which it ran.
        self.results: dict[str, tuple[str, int]] = {}
        self.latest_read: tuple[weakref.ref[Any], str] | None = None
        self._handles: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._captured: weakref.WeakKeyDictionary[Any, _Captured] = weakref.WeakKeyDictionary()

    def capture(self, handle: Any, query: str) -> None:
        """DuckDB has put a relation under the name of `handle`."""
        self._handles[handle.name] = handle
        self._captured[handle] = _Captured(query, list(map(self._handles.get, _SOURCE_NAME.findall(query))))

    def keep_result(self, name: str, query: str, epoch: int) -> None:
        if len(self.results) >= _KEPT_RESULTS:
            del self.results[next(iter(self.results))]
        self.results[name] = (query, epoch)

    def query(self, name: str, epoch: int) -> str | None:
        """None for rows whose query, after some DDL, may no longer mean the tables that it read."""
        if (handle := self._handles.get(name)) is not None:
            return self._captured[handle].query
        query, ran_at = self.results.get(name, (None, epoch))
        return query if ran_at == epoch else None


class PythonCatalog(LiveCatalog):
    """`sees_variables` is for a statement that reads the caller's variables now, not at some later time."""

    def __init__(
        self,
        con: compat.Connection,
        recorder: Recorder,
        sources: PythonSources,
        *,
        private: bool,
        sees_variables: bool,
    ) -> None:
        super().__init__(con, recorder.facts, private=private)
        self._recorder = recorder
        self._sources = sources
        self._epoch = recorder.epoch
        self._sees_variables = sees_variables
        self._queries: dict[Relation, str] = {}

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = super().relation(parts, inside)
        if found is not None or len(parts) > 1:
            return found
        (name,) = parts
        if name.startswith(compat.PYTHON_SOURCE_PREFIX):
            query = self._sources.query(name, self._epoch)
            return _UNNAMED if query is None else self._as_view(name, query)
        if self._sees_variables and inside is None:
            value = trampoline.variable(name)
            if isinstance(value, duckdb.DuckDBPyRelation):
                self._recorder.epoch += 1  # no plan may be reused: the variable can change unseen
                return self._as_view(name, compat_api.query_of(value))
        return None

    def view_definition(self, view: Relation) -> str | None:
        if view is _UNNAMED:
            return None
        query = self._queries.get(view)
        if query is None:
            if definition := super().view_definition(view):
                return definition
            query = self._sources.views.get((fold(view.catalog), fold(view.name)))
        if query is None and _IBIS_FRAME.fullmatch(view.name):
            query = f"FROM {compat.PYTHON_SOURCE_PREFIX}"
        return query and f"CREATE VIEW v AS {query}"

    def _as_view(self, name: str, query: str) -> Relation:
        view = Relation("temp", "main", name, ObjectKind.VIEW, transient=True)
        self._queries[view] = query
        return view
