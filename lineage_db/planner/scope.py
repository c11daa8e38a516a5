"""Qualifies names by DuckDB's rules: which table, alias or CTE a name means at a place in a query."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from lineage_db.model import Relation, Subtype
from lineage_db.planner.flows import Field, Reads, Rows, Value, union, unknown
from lineage_db.sqltext.names import fold


class Binding:
    """One item of a FROM clause."""

    def __init__(self, parts: tuple[str, ...], rows: Rows) -> None:
        self.parts = tuple(map(fold, parts))
        self.rows = rows
        self.columns = {fold(name): value for name, value in reversed(rows.fields)}

    def answers_to(self, qualifier: tuple[str, ...]) -> bool:
        if qualifier == self.parts[-len(qualifier) :]:
            return True
        return len(self.parts) > 2 and qualifier == (self.parts[0], self.parts[-1])


@dataclass(slots=True)
class Scope:
    parent: Scope | None = None
    #: The view whose text is being read.
    inside: Relation | None = None
    ctes: dict[str, Callable[[], Rows]] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    #: What `*` expands to, with each USING key once.
    star: list[Field] = field(default_factory=list)
    #: USING keys, which win over the columns of either side.
    keys: dict[str, Value] = field(default_factory=dict)
    aliases: dict[str, Value] = field(default_factory=dict)
    reads: Reads = field(default_factory=Reads)

    def child(self) -> Scope:
        return Scope(self, self.inside)

    def cte(self, name: str) -> Callable[[], Rows] | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.ctes:
            scope = scope.parent
        return scope.ctes[name] if scope else None

    def add(self, binding: Binding) -> None:
        self.bindings.append(binding)
        self.reads.add(binding.rows.reads)

    def origin(self) -> Value:
        return union(binding.rows.origin for binding in self.bindings)

    def column(self, written: tuple[str, ...]) -> Value:
        parts = tuple(map(fold, written))
        scope: Scope | None = self
        while scope is not None:
            value = scope._own_column(parts)
            if value is not None:
                return value
            scope = scope.parent
        return unknown("UNRESOLVED_COLUMN", f"no relation in the query has a column {'.'.join(written)}")

    def _own_column(self, parts: tuple[str, ...]) -> Value | None:
        # The longest qualifier wins; the parts after the column are fields of a struct.
        for length in range(len(parts) - 1, -1, -1):
            value = self._find(parts[:length], parts[length])
            if value is not None:
                return value if length == len(parts) - 1 else value.through(Subtype.TRANSFORMATION)
        if parts[0] in self.aliases:
            return self.aliases[parts[0]]
        return next((b.rows.rest for b in self.bindings if b.rows.rest is not None), None)

    def _find(self, qualifier: tuple[str, ...], name: str) -> Value | None:
        if not qualifier and name in self.keys:
            return self.keys[name]
        for binding in self.bindings:
            if name in binding.columns and (not qualifier or binding.answers_to(qualifier)):
                return binding.columns[name]
        return None
