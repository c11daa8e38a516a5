"""The questions that the planner may ask. `engine` answers them from a live DuckDB."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol, TypeAlias

from lineage_db.model import Column, ObjectKind, Relation


@dataclass(frozen=True, slots=True)
class Macro:
    parameters: tuple[str, ...]
    body: str
    returns_table: bool
    #: The declared type of each parameter, where it has one.
    types: tuple[str | None, ...] = ()


#: The value of a constant expression. None when it is NULL or not known.
Constant: TypeAlias = "str | int | float | bool | tuple[Constant, ...] | None"


class Catalog(Protocol):
    """Arguments are hashable and answers immutable, so that answers can be remembered and replayed.

    `inside` is the view whose text holds the name: its own schema is searched first.
    """

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        """The table or view that a name reads, with its columns. Catalog views have type "system"."""

    def locate(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        """Like `relation`, but it may leave the columns out. It binds nothing, so it cannot fail."""
        return self.relation(parts, inside)

    def destination(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        """Where CREATE puts a name. It has columns once the statement has run."""

    def stage(self, path: str) -> Relation:
        """The file, folder, glob or URL at a path."""

    def view_definition(self, view: Relation) -> str | None:
        """The CREATE VIEW statement, or None for a view over a Python object."""

    def macros(self, parts: tuple[str, ...]) -> tuple[Macro, ...]:
        """The overloads of a user's macro; none for any other function."""

    def triggers(self, table: Relation) -> tuple[str, ...]:
        """The CREATE TRIGGER statements on a table."""

    def is_aggregate(self, function: str) -> bool: ...

    def describe(self, query: str) -> tuple[Column, ...] | None:
        """A query's columns, from the binder. It is not run."""

    def describe_files(self, query: str, paths: tuple[str, ...]) -> tuple[Column, ...] | None:
        """Like `describe`, for a query that reads these files. A pipe is never opened."""
        return self.describe(query)

    def called_macros(
        self, parts: tuple[str, ...], inside: Relation | None, table: bool
    ) -> tuple[Macro, ...]:
        """The overloads that a call could mean: a call in FROM if `table`, or else in an expression."""
        return tuple(macro for macro in self.macros(parts) if macro.returns_table == table)

    def generating_definition(self, table: Relation) -> str | None:
        """The CREATE TABLE statement, for a table that may have generated columns."""
        return None

    def parse_tree(self, query: str) -> str | None:
        """The JSON that DuckDB's `json_serialize_sql` gives for a query."""
        return None

    def evaluate(self, expression: str) -> Constant:
        """The value of an expression of literals. One that could have an effect is not evaluated."""
        return None

    def pivot_values(self) -> frozenset[str]:
        """The folded values that dynamic PIVOTs have made columns of, this statement's among them."""
        return frozenset()

    def variable(self, name: str) -> Constant:
        """What SET VARIABLE has stored."""
        return None
