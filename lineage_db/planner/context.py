"""The state of planning one statement."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import sqlglot
from sqlglot import exp

from lineage_db.catalog import Catalog, Macro
from lineage_db.model import Relation
from lineage_db.sqltext.names import fold

Parameters = Sequence[Any] | Mapping[str, Any] | None


class Context:
    def __init__(self, catalog: Catalog, parameters: Parameters, dialect: str) -> None:
        self.catalog = catalog
        self.parameters = parameters
        self.dialect = dialect
        self.relations: list[Relation] = []
        self.names: set[str] = set()
        self.uses_constants = False
        self._index: dict[tuple[str, ...], int] = {}

    def parse(self, sql: str) -> exp.Expression:
        return sqlglot.parse_one(sql, read=self.dialect)

    def index(self, relation: Relation) -> int:
        position = self._index.setdefault(identity(relation), len(self.relations))
        if position == len(self.relations):
            self.relations.append(relation)
        return position

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        self.names.add(fold(parts[-1]))
        return self.catalog.relation(parts, inside)

    def macros(self, name: str) -> tuple[Macro, ...]:
        self.names.add(fold(name))
        return self.catalog.macros((name,))

    def constant(self, node: exp.Expression) -> Any:
        """The value of a literal, a list of them or a parameter; None for anything else.

        Every reading of a constant goes through here, so that callers know whether the plan also
        holds for the same statement with other constants.
        """
        self.uses_constants = True
        if isinstance(node, exp.Literal):
            return node.this if node.is_string else node.to_py()
        if isinstance(node, exp.Array):
            return [self.constant(item) for item in node.expressions]
        return None


def identity(relation: Relation) -> tuple[str, ...]:
    """Equal for two spellings of one relation. Paths are case-sensitive."""
    return tuple(map(fold, relation.parts)) if relation.catalog else relation.parts
