"""Catalogs that stand in front of another, and change or note some of its answers."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from lineage_db.catalog import Catalog, Constant, Macro
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.text.names import fold
from lineage_db.text.statements import names_in_from

T = TypeVar("T")
#: The name of a method of `Catalog`, and its arguments.
Question: TypeAlias = tuple[str, tuple[Hashable, ...]]
#: In a view's definition as DuckDB writes it: what makes the view's columns follow those of its sources.
_EXPANDS = r"(?:SELECT|DISTINCT|[,.)]) ?\* |COLUMNS\(|PIVOT"


class CatalogDecorator:
    """A catalog that passes each question on. Override a method, or `_ask` for all of them."""

    def __init__(self, inner: Catalog) -> None:
        self._inner = inner

    def _ask(self, method: Callable[..., T], *arguments: Hashable) -> T:
        return method(*arguments)

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        return self._ask(self._inner.relation, parts, inside)

    def locate(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        return self._ask(self._inner.locate, parts, inside)

    def destination(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        return self._ask(self._inner.destination, parts, kind, temporary)

    def stage(self, path: str) -> Relation:
        return self._ask(self._inner.stage, path)

    def view_definition(self, view: Relation) -> str | None:
        return self._ask(self._inner.view_definition, view)

    def macros(self, parts: tuple[str, ...]) -> tuple[Macro, ...]:
        return self._ask(self._inner.macros, parts)

    def called_macros(
        self, parts: tuple[str, ...], inside: Relation | None, table: bool
    ) -> tuple[Macro, ...]:
        return self._ask(self._inner.called_macros, parts, inside, table)

    def triggers(self, table: Relation) -> tuple[str, ...]:
        return self._ask(self._inner.triggers, table)

    def is_aggregate(self, function: str) -> bool:
        return self._ask(self._inner.is_aggregate, function)

    def describe(self, query: str) -> tuple[Column, ...] | None:
        return self._ask(self._inner.describe, query)

    def describe_files(self, query: str, paths: tuple[str, ...]) -> tuple[Column, ...] | None:
        return self._ask(self._inner.describe_files, query, paths)

    def generating_definition(self, table: Relation) -> str | None:
        return self._ask(self._inner.generating_definition, table)

    def parse_tree(self, query: str) -> str | None:
        return self._ask(self._inner.parse_tree, query)

    def evaluate(self, expression: str) -> Constant:
        return self._ask(self._inner.evaluate, expression)

    def pivot_values(self) -> frozenset[str]:
        return self._ask(self._inner.pivot_values)

    def variable(self, name: str) -> Constant:
        return self._ask(self._inner.variable, name)


class RecordingCatalog(CatalogDecorator):
    """A catalog that asks each question once, and keeps the answers that a plan is built on."""

    def __init__(self, inner: Catalog) -> None:
        super().__init__(inner)
        self.answers: dict[Question, Any] = {}

    def _ask(self, method: Callable[..., T], *arguments: Hashable) -> T:
        question = (method.__name__, arguments)
        if question not in self.answers:
            self.answers[question] = method(*arguments)
        answer: T = self.answers[question]
        return answer

    def disconnect(self) -> None:
        """Let go of the connection, which the cycles among the planner's objects would keep open."""
        del self._inner


class DryRunCatalog(CatalogDecorator):
    """A catalog for planning a statement that has not run: what CREATE would make has no columns yet."""

    def __init__(self, inner: LiveCatalog) -> None:
        super().__init__(inner)
        self._live = inner

    def destination(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        return replace(self._live.place(parts, kind, temporary), columns=None)


class BeforeCreateCatalog(CatalogDecorator):
    """A catalog for planning a CREATE that has run: the new object's name still means what it did before."""

    def __init__(self, inner: LiveCatalog, created: Relation, text: str) -> None:
        """Make it before the statement runs."""
        super().__init__(inner)
        self._live = inner
        self.created = created
        self.replaced = inner.locate(created.parts)
        if self.replaced is not None and self.replaced.kind == ObjectKind.TABLE:
            self.replaced = inner.with_columns(self.replaced)
        self._meanings: dict[tuple[str, ...], Relation | None] = {}
        if self.replaced is None and fold(text).count(fold(created.name)) > 1:
            for qualifier in ((), (created.schema,), (created.catalog,)):
                parts = _folded((*qualifier, created.name))
                self._meanings[parts] = inner.locate(parts)

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = self._live.relation(parts, inside)
        if found is not None and self._had_other_columns(found):
            return replace(found, columns=None)
        if found is None or _folded(found.parts) != _folded(self.created.parts):
            return found
        if self.replaced is not None:
            return self.replaced
        shadowed = self._meanings.get(_folded(parts))
        return shadowed and self._live.with_columns(shadowed)

    def _had_other_columns(self, view: Relation) -> bool:
        """A view may take its columns from the replaced table. It now shows those of the new one."""
        old = self.replaced
        if view.kind != ObjectKind.VIEW or old is None or old.kind != ObjectKind.TABLE:
            return False
        if _column_names(old) == _column_names(self._live.with_columns(old)):
            return False
        expands = re.search(_EXPANDS, self._live.view_definition(view) or "")
        return expands is not None and self._reads(view, old, set())

    def _reads(self, view: Relation, table: Relation, seen: set[tuple[str, ...]]) -> bool:
        seen.add(view.parts)
        for parts in names_in_from(self._live.view_definition(view) or ""):
            found = self._live.locate(parts, view)
            if found is None or found.parts in seen:
                continue
            if _folded(found.parts) == _folded(table.parts):
                return True
            if found.kind == ObjectKind.VIEW and self._reads(found, table, seen):
                return True
        return False


def _column_names(relation: Relation) -> list[str]:
    return [column.name for column in relation.columns or ()]


def _folded(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(fold, parts))
