"""The planner's `Catalog`, answered by a live connection."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from lineage_db.catalog import Constant, Macro
from lineage_db.engine import compat, probes
from lineage_db.engine.databases import SYSTEM, TEMP, Database, SearchPath, search_path
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.text.files import read_sql
from lineage_db.text.names import fold, literal, quote
from lineage_db.text.redact import without_credentials

HISTORY_SCHEMA = "system_history"
#: A generated column has a default that casts its expression. Literals of most types are cast too.
_MAY_BE_GENERATED = re.compile(r"CAST\((?!'[^']*' AS (?!VARCHAR)[^()]*\)$)")
_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog")


@dataclass(slots=True)
class Functions:
    #: Whether each function asked about is an aggregate, by folded name.
    aggregates: dict[str, bool] = field(default_factory=dict)
    #: Whether a call means a built-in function, by search path, name and kind.
    built_in: dict[tuple[object, ...], bool] = field(default_factory=dict)
    #: By folded (catalog, schema, name). Listing them takes about 25 ms, so it waits until one is called.
    macros: dict[tuple[str, ...], tuple[Macro, ...]] | None = None


@dataclass(slots=True)
class Facts:
    """Answers that are slow to get and rarely change. Whoever sees them change sets them to None."""

    #: The alias of the database passed to `connect`, which counts as durable even in memory.
    main: str
    databases: dict[str, Database] | None = None
    functions: Functions | None = None
    #: By folded (catalog, schema, table).
    triggers: dict[tuple[str, ...], tuple[str, ...]] | None = None


class LiveCatalog:
    """Serves one statement: it remembers the search path, and whether a transaction is open.

    `private` says that the connection has temporary or uncommitted macros or triggers, which no other sees.
    """

    def __init__(self, con: compat.Connection, facts: Facts, *, private: bool = False) -> None:
        self.con = con
        self.facts = facts
        self._private = private
        self._path: SearchPath | None = None
        self._own_functions = Functions()

    @cached_property
    def in_transaction(self) -> bool:
        return compat.in_transaction(self.con)

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = self.locate(parts, inside)
        return found and self.with_columns(found)

    def locate(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        """Like `relation`, without columns. It binds nothing, so it cannot abort a transaction."""
        if len(parts) == 3 and fold(parts[1]) == HISTORY_SCHEMA and fold(parts[0]) not in self.databases():
            return Relation(parts[0], parts[1], parts[2], ObjectKind.VIEW, "system")  # in a hidden database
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
        name = without_credentials(path) if "://" in path else probes.local_path(self.con, path)
        return Relation("", "", name.rstrip("/") or name, ObjectKind.STAGE, "file")

    def view_definition(self, view: Relation) -> str | None:
        wanted = tuple(map(fold, (view.catalog, view.schema, view.name)))
        rows = self.rows(
            read_sql("engine/sql/view_definition"), [view.name], temporary=view.catalog == "temp"
        )
        return next((row[3] or None for row in rows if tuple(map(fold, row[:3])) == wanted), None)

    def macros(self, parts: tuple[str, ...]) -> tuple[Macro, ...]:
        return self.called_macros(parts, None, False) + self.called_macros(parts, None, True)

    def called_macros(
        self, parts: tuple[str, ...], inside: Relation | None, table: bool
    ) -> tuple[Macro, ...]:
        functions = self._functions()
        if functions.macros is None and self._is_built_in(parts, inside, table):
            return ()
        if functions.macros is None:
            functions.macros = probes.macros(
                self.rows(read_sql("engine/sql/macros"), temporary=self._private)
            )
        for *schemas, name in self._candidates(parts, inside):
            overloads = functions.macros.get(tuple(map(fold, (schemas[0], schemas[-1], name))), ())
            if found := tuple(macro for macro in overloads if macro.returns_table == table):
                return found
        return ()

    def generating_definition(self, table: Relation) -> str | None:
        if table.catalog_type != "duckdb" or table.kind != ObjectKind.TABLE:
            return None
        temporary = table.catalog == "temp"
        if compat.IS_2 and (temporary or self.in_transaction) and compat.has_pending_result(self.con):
            return None
        query = f"SELECT dflt_value FROM pragma_table_info({literal(quote(*table.parts))})"
        if not any(_MAY_BE_GENERATED.match(row[0] or "") for row in self.rows(query, temporary=temporary)):
            return None
        query = read_sql("engine/sql/table_definition").replace("$1", literal(table.name))
        wanted = tuple(map(fold, (table.catalog, table.schema)))
        return next(
            (r[2] for r in self.rows(query, temporary=temporary) if tuple(map(fold, r[:2])) == wanted), None
        )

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
        known = self._functions().aggregates
        if function not in known:
            known[function] = probes.is_aggregate(self.con, function)
        return known[function]

    def describe(self, query: str) -> tuple[Column, ...] | None:
        return probes.describe(self.con, query, self._search_path(), in_transaction=self.in_transaction)

    def describe_files(self, query: str, paths: tuple[str, ...]) -> tuple[Column, ...] | None:
        return self.describe(query) if all(map(probes.can_be_read_again, paths)) else None

    def parse_tree(self, query: str) -> str | None:
        return probes.parse_tree(self.con, query)

    def evaluate(self, expression: str) -> Constant:
        return probes.evaluate(self.con, expression)

    def pivot_values(self) -> frozenset[str]:
        return frozenset(
            fold(row[0]) for row in self.rows(read_sql("engine/sql/pivot_values"), temporary=True)
        )

    def variable(self, name: str) -> Constant:
        return probes.variable(self.con, name)

    def databases(self) -> dict[str, Database]:
        """By folded alias."""
        known = self.facts.databases
        if known is None:
            found = map(Database.from_row, self.rows(read_sql("engine/sql/databases")))
            known = self.facts.databases = {fold(db.alias): db for db in (*found, TEMP, SYSTEM)}
        return known

    def rows(self, sql: str, parameters: Sequence[Any] = (), *, temporary: bool = False) -> list[compat.Row]:
        """Query the catalog: on a second cursor if that sees enough, which spares the user's profiler."""
        if temporary or self.in_transaction:
            with suppress(compat.ResultPending):  # only before a statement runs, or in `extract`
                return compat.peek(self.con, sql, parameters or None)
        with compat.cursor(self.con) as side:
            return compat.run(side, sql, parameters or None)

    def _functions(self) -> Functions:
        if self._private:
            return self._own_functions
        known = self.facts.functions
        if known is None:
            known = self.facts.functions = Functions()
        return known

    def _is_built_in(self, parts: tuple[str, ...], inside: Relation | None, table: bool) -> bool:
        """False if it is not, and if only a list of the macros could tell."""
        path = self._search_path()
        if inside and inside.catalog != "temp" and inside.parts[:-1] not in path:
            return False
        known, key = self._functions().built_in, (path, parts, table)
        if key not in known:
            known[key] = probes.is_built_in(self.con, parts, table)
        return known[key]

    def _search_path(self) -> SearchPath:
        if self._path is None:
            self._path = search_path(self.con)
        return self._path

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
        search = self._search_path()
        own = (inside.parts[:-1], (inside.catalog, "main")) if inside and inside.catalog != "temp" else ()
        path = (("temp", "main"), *own, *search, ("system", "main"), ("system", "pg_catalog"))
        if database:
            yield from ((*entry, name) for entry in path if fold(entry[0]) == first)
            yield (database.alias, "public" if database.type == "postgres" else "main", name)
        elif first:
            yield from ((entry[0], *parts) for entry in path if fold(entry[1]) == first)
            yield from ((entry[0], *parts) for entry in (*own, search[0]))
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
