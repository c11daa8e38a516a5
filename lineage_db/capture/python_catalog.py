"""The live catalog, with the query behind each Python relation shown as a temporary view."""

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

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = super().relation(parts, inside)
        if found is not None or len(parts) > 1:
            return found
        (name,) = parts
        if name.startswith(compat.PYTHON_SOURCE_PREFIX):
            query = self._sources.query(name, self._change_count)
            return _UNNAMED if query is None else self._as_view(name, query)
        if self._sees_variables and inside is None:
            value = self._sources.find_variable(name)
            if isinstance(value, duckdb.DuckDBPyRelation):
                return self._as_view(name, compat_api.query_of(value))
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

    def _as_view(self, name: str, query: str) -> Relation:
        view = Relation("temp", "main", name, ObjectKind.VIEW, transient=True)
        self._queries[view] = query
        return view
