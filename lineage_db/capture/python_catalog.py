"""The live catalog, with the query behind each Python relation shown as a temporary view, and each
followed frame as a table.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import duckdb

from lineage_db.engine import compat, compat_api
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.model import ObjectKind, Relation
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.capture.session import Session
    from lineage_db.frames.following import Followed

_PYTHON_SCAN = r"(?i) AS SELECT \* FROM \W?(pandas|arrow|python)_\w+\W?\("
_IBIS_FRAME = r"ibis_\w+_[a-z0-9]{26}"
#: One name for frames whose own names differ from run to run and would each make a gap of their own.
_UNNAMED = Relation("temp", "main", "a source without a name", ObjectKind.VIEW, transient=True)


class PythonCatalog(LiveCatalog):
    def __init__(self, con: compat.Connection, session: Session, *, sees_variables: bool) -> None:
        recorder = session.recorder
        super().__init__(
            con, recorder.catalog_cache, session.scope, in_transaction=session.transaction is not None
        )
        self._sources = session.python
        self._change_count = recorder.change_count
        self._sees_variables = sees_variables
        self._queries: dict[Relation, str] = {}
        #: The frames that it has shown as tables, by folded name. It shows none until this is set.
        self.frames: dict[str, Followed] | None = None

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = super().relation(parts, inside)
        if found is not None and found.catalog == "temp" and found.kind == ObjectKind.VIEW:
            # Another frame may be registered under its name, with nothing else changed.
            self.is_volatile = True
            frame = self.frames is not None and self._sources.frame(found.name)
            return self._as_table(found.name, frame) if frame and self._scans_python(found) else found
        if found is not None or len(parts) > 1:
            return found
        (name,) = parts
        if self.frames is not None and (frame := self.frames.get(fold(name)) or self._held(name)):
            return self._as_table(name, frame)
        if name.startswith(compat.PYTHON_SOURCE_PREFIX):
            query = self._sources.query(name, self._change_count)
            return _UNNAMED if query is None else self._as_view(name, query)
        if self._sees_variables and inside is None:
            value = self._sources.find_variable(name)
            if isinstance(value, duckdb.DuckDBPyRelation):
                return self._as_view(name, compat_api.query_of(value))
            if self.frames is not None and (frame := self._sources.followed(value)):
                return self._as_table(name, frame)
        return None

    def view_definition(self, view: Relation) -> str | None:
        if view == _UNNAMED:
            return None
        query = self._queries.get(view)
        if query is None:
            if definition := super().view_definition(view):
                return definition
            self.is_volatile = True
            query = self._sources.views.get((fold(view.catalog), fold(view.name)))
        if query is None and re.fullmatch(_IBIS_FRAME, view.name):
            query = f"FROM {compat.PYTHON_SOURCE_PREFIX}"
        return query and f"CREATE VIEW v AS {query}"

    def _scans_python(self, view: Relation) -> bool:
        """False if the user has replaced a registered view with one of their own."""
        definition = super().view_definition(view)
        return not definition or re.search(_PYTHON_SCAN, definition) is not None

    def _held(self, name: str) -> Followed | None:
        """The frame under one of DuckDB's own names."""
        return self._sources.frame(name) if name.startswith(compat.PYTHON_SOURCE_PREFIX) else None

    def _as_table(self, name: str, frame: Followed) -> Relation:
        from lineage_db.frames.bridge import as_relation

        assert self.frames is not None
        self.frames[fold(name)] = frame
        return as_relation(name, frame.names)

    def _as_view(self, name: str, query: str) -> Relation:
        view = Relation("temp", "main", name, ObjectKind.VIEW, transient=True)
        self._queries[view] = query
        return view
