"""The questions that the planner may ask. `engine` answers them from a live DuckDB."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from lineage_db.model import Column, ObjectKind, Relation


@dataclass(frozen=True, slots=True)
class Macro:
    parameters: tuple[str, ...]
    body: str
    returns_table: bool


class Catalog(Protocol):
    """Arguments are hashable and answers immutable, so that answers can be remembered and replayed.

    `inside` is the view whose text holds the name: its own schema is searched first.
    """

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        """The table or view that a name reads, with its columns. Catalog views have type "system"."""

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
