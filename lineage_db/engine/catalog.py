"""The planner's `Catalog`, answered by a live connection."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb

from lineage_db.catalog import Macro
from lineage_db.engine import compat
from lineage_db.engine.databases import SYSTEM, TEMP, Database, SearchPath, search_path
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.sqltext.files import read_sql
from lineage_db.sqltext.names import fold
from lineage_db.sqltext.redact import without_credentials

HISTORY_SCHEMA = "system_history"
_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog")


@dataclass(slots=True)
class Functions:
    aggregates: set[str] = field(default_factory=set)
    #: By folded (catalog, schema, name).
    macros: dict[tuple[str, ...], tuple[Macro, ...]] = field(default_factory=dict)


@dataclass(slots=True)
class Facts:
    """Answers that are slow to get and rarely change. Whoever sees them change sets them to None."""

    #: The alias of the database passed to `connect`, which counts as durable even in memory.
    main: str
    databases: dict[str, Database] | None = None
    #: Listing functions takes about 25 ms, whatever the catalog's size.
    functions: Functions | None = None
    #: By folded (catalog, schema, table).
    triggers: dict[tuple[str, ...], tuple[str, ...]] | None = None


class LiveCatalog:
    """Serves one statement: it remembers the search path.

    `private` says that the connection has temporary or uncommitted macros or triggers, which no other sees.
    """

    def __init__(self, con: compat.Connection, facts: Facts, *, private: bool = False) -> None:
        self.con = con
        self.facts = facts
        self._private = private
        self._path: SearchPath | None = None

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = self.locate(parts, inside)
        return found and self.with_columns(found)

    def locate(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        """Like `relation`, without columns. It binds nothing, so it cannot abort a transaction."""
        found = compat.locate(self.con, self._candidates(parts, inside))
        return found and self._describe(*found)

    def with_columns(self, relation: Relation) -> Relation:
        return replace(relation, columns=compat.columns_of(self.con, relation.parts))

    def destination(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        return self.with_columns(self.place(parts, kind, temporary))

    def place(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        """Like `destination`, without columns."""
        if temporary:
            return self._describe(("temp", "main", parts[-1]), kind)
        candidates = list(self._candidates(parts, None))
        durable = [name for name in candidates if name[0] != "temp"]
        return self._describe((durable or candidates)[0], kind)

    def stage(self, path: str) -> Relation:
        path = path.removeprefix("file://")
        name = without_credentials(path) if "://" in path else os.path.abspath(os.path.expanduser(path))
        return Relation("", "", name.rstrip("/") or name, ObjectKind.STAGE, "file")

    def view_definition(self, view: Relation) -> str | None:
        wanted = tuple(map(fold, (view.catalog, view.schema, view.name)))
        rows = self.rows(
            read_sql("engine/sql/view_definition"), [view.name], temporary=view.catalog == "temp"
        )
        return next((row[3] or None for row in rows if tuple(map(fold, row[:3])) == wanted), None)

    def macros(self, parts: tuple[str, ...]) -> tuple[Macro, ...]:
        known = self._functions().macros
        names = (tuple(map(fold, name)) for name in self._candidates(parts, None)) if known else ()
        return next((known[name] for name in names if name in known), ())

    def triggers(self, table: Relation) -> tuple[str, ...]:
        known = None if self._private else self.facts.triggers
        if known is None:
            known = {}
            for *name, sql in (
                self.rows(read_sql("engine/sql/triggers"), temporary=self._private) if compat.IS_2 else ()
            ):
                key = tuple(map(fold, name))
                known[key] = (*known.get(key, ()), sql)
            if not self._private:
                self.facts.triggers = known
        return known.get(tuple(map(fold, (table.catalog, table.schema, table.name))), ())

    def is_aggregate(self, function: str) -> bool:
        return fold(function) in self._functions().aggregates

    def describe(self, query: str) -> tuple[Column, ...] | None:
        try:
            return compat.bind(self.con, query)
        except duckdb.Error:
            return None

    def databases(self) -> dict[str, Database]:
        """By folded alias."""
        known = self.facts.databases
        if known is None:
            found = map(Database.from_row, self.rows(read_sql("engine/sql/databases")))
            known = self.facts.databases = {fold(db.alias): db for db in (*found, TEMP, SYSTEM)}
        return known

    def rows(self, sql: str, parameters: Sequence[Any] = (), *, temporary: bool = False) -> list[compat.Row]:
        """Query the catalog: on a second cursor, which leaves the user's profiler alone, if that sees enough."""
        if temporary or compat.in_transaction(self.con):
            return compat.peek(self.con, sql, parameters or None)
        with compat.cursor(self.con) as side:
            return compat.run(side, sql, parameters or None)

    def _functions(self) -> Functions:
        known = None if self._private else self.facts.functions
        if known is None:
            known = Functions()
            rows = self.rows(read_sql("engine/sql/functions"), temporary=self._private)
            for *name, kind, parameters, body, _ in rows:
                key = tuple(map(fold, name))
                if kind == "aggregate":
                    known.aggregates.add(key[-1])
                else:
                    macro = Macro(tuple(parameters), body, kind == "table_macro")
                    known.macros[key] = (*known.macros.get(key, ()), macro)
            if self._private:
                self.facts, self._private = replace(self.facts, functions=known), False
            self.facts.functions = known
        return known

    def _candidates(self, parts: tuple[str, ...], inside: Relation | None) -> Iterator[tuple[str, ...]]:
        """The fully qualified names that DuckDB tries for a name, in its order."""
        *qualifier, name = parts
        first = fold(qualifier[0]) if qualifier else None
        database = self.databases().get(first) if first else None
        if database and len(qualifier) > 1:
            in_system = fold(qualifier[1]) in _SYSTEM_SCHEMAS
            yield ("system" if in_system else database.alias, *qualifier[1:], name)
            return
        if first in _SYSTEM_SCHEMAS:
            yield ("system", *qualifier, name)
            return
        if self._path is None:
            self._path = search_path(self.con)
        own = (inside.parts[:-1], (inside.catalog, "main")) if inside and inside.catalog != "temp" else ()
        path = (("temp", "main"), *own, *self._path, ("system", "main"), ("system", "pg_catalog"))
        if database:
            yield from ((*entry, name) for entry in path if fold(entry[0]) == first)
            yield (database.alias, "public" if database.type == "postgres" else "main", name)
        elif first:
            yield from ((entry[0], *parts) for entry in path if fold(entry[1]) == first)
            yield from ((entry[0], *parts) for entry in (*own, self._path[0]))
        else:
            yield from ((*entry, name) for entry in path)

    def _describe(self, parts: tuple[str, ...], kind: ObjectKind) -> Relation:
        alias, *outer, schema, name = parts
        if fold(alias) not in self.databases():
            self.facts.databases = None
        database = self.databases()[fold(alias)]
        type_ = "system" if fold(schema) == HISTORY_SCHEMA else database.type
        transient = database.type == "duckdb" and not database.location and database.alias != self.facts.main
        return Relation(
            database.alias, schema, name, kind, type_, None, tuple(outer), database.location, transient
        )
