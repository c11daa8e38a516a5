"""Plans statements against the live catalog, and remembers the plans of those that repeat."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from lineage_db.catalog import Catalog
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.history.events import Action
from lineage_db.model import ObjectKind, Relation
from lineage_db.text.names import fold
from lineage_db.text.scripts import shape
from lineage_db.text.tokens import tokenize

if TYPE_CHECKING:
    from lineage_db.planner import Plan

_CACHED_PLANS, _CACHED_LENGTH = 256, 20_000
_STRING_AS_NAME = re.compile(r"\bas\s*'", re.IGNORECASE)
#: A statement's shape is asked for before it runs, and again after.
shape_of = lru_cache(maxsize=8)(shape)


@dataclass(frozen=True, slots=True)
class Planned:
    """What a statement did, ready to be recorded."""

    actions: tuple[Action, ...]
    text: str
    #: Whether it makes an edge. Only then is its text kept.
    keeps_text: bool
    collapses: bool = False
    is_bare: bool = False
    #: Plans a twin with other literals, where those show in the expressions.
    replan: Callable[[str], tuple[Action, ...]] | None = None


class PlanCache:
    """Holds for one connection, while the recorder's epoch stays the same."""

    def __init__(self) -> None:
        self._epoch = -1
        self._plans: dict[Hashable, Planned] = {}

    def get(self, text: str, epoch: int) -> Planned | None:
        if epoch != self._epoch:
            self._epoch = epoch
            self._plans.clear()
        if len(text) > _CACHED_LENGTH or not self._plans:
            return None
        return self._plans.get(text) or self._plans.get(shape_of(text))

    def put(self, planned: Planned, *, for_any_literals: bool) -> None:
        if len(planned.text) <= _CACHED_LENGTH:
            if len(self._plans) >= 2 * _CACHED_PLANS:
                self._plans.clear()
            self._plans[planned.text] = planned
            if for_any_literals:
                self._plans[shape(planned.text)] = planned

    def clear(self) -> None:
        self._plans.clear()


def holds_for_any_literals(text: str, plan: Plan) -> bool:
    """DuckDB also takes a string for a name, as in `FROM 'orders'`."""
    if plan.uses_constants or _STRING_AS_NAME.search(text):
        return False
    return not any(token.kind == "string" and fold(token.value) in plan.names for token in tokenize(text))


class Remembering:
    """A catalog that keeps its answers, so that a statement can be planned again with no connection."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog: Catalog | None = catalog
        self._answers: dict[Hashable, Any] = {}

    def disconnect(self) -> None:
        """From now on a new question raises KeyError."""
        self._catalog = None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def ask(*args: Hashable, **kwargs: Hashable) -> Any:
            key = (name, args, tuple(kwargs.items()))
            if key not in self._answers and self._catalog is not None:
                self._answers[key] = getattr(self._catalog, name)(*args, **kwargs)
            return self._answers[key]

        return ask

    def as_catalog(self) -> Catalog:
        return cast(Catalog, self)


class BeforeCreate:
    """A catalog for planning a CREATE that has run: the new object's name still means what it did before."""

    def __init__(self, catalog: LiveCatalog, created: Relation, text: str) -> None:
        """Made before the statement runs."""
        self._catalog = catalog
        self.created = created
        self._key = _key(created)
        self.replaced = catalog.locate(created.parts)
        if self.replaced is not None and self.replaced.kind == ObjectKind.TABLE:
            self.replaced = catalog.with_columns(self.replaced)
        self._meanings: dict[tuple[str, ...], Relation | None] = {}
        if fold(text).count(fold(created.name)) > 1:
            for qualifier in ((), (created.schema,), (created.catalog,)):
                parts = tuple(map(fold, (*qualifier, created.name)))
                self._meanings[parts] = catalog.locate(parts)

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = self._catalog.relation(parts, inside)
        if found is None or _key(found) != self._key:
            return found
        if self.replaced is not None:
            return self.replaced
        shadowed = self._meanings.get(tuple(map(fold, parts)))
        return shadowed and self._catalog.with_columns(shadowed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._catalog, name)


class NotYetRun:
    """A catalog for planning a statement that has not run: what CREATE would make has no columns yet."""

    def __init__(self, catalog: LiveCatalog) -> None:
        self._catalog = catalog

    def destination(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        return replace(self._catalog.place(parts, kind, temporary), columns=None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._catalog, name)


def _key(relation: Relation) -> tuple[str, ...]:
    return tuple(map(fold, relation.parts))
