"""The planner's `Catalog`, answered by a live connection.

Any failure on the user's connection may abort their transaction. So within one, whatever can fail is asked
on a second cursor, unless it concerns objects that only their connection sees.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import duckdb

from lineage_db.catalog import Constant, Macro
from lineage_db.engine import compat, probes
from lineage_db.engine.cache import DATABASES, ROUTINES, SETTINGS, TRIGGERS, CatalogCache, ConnectionScope
from lineage_db.engine.databases import SYSTEM, TEMP, Database, SearchPath, read_database, search_path
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.own_objects import is_own
from lineage_db.text.datasets import file_location
from lineage_db.text.files import read_sql, render
from lineage_db.text.literals import shaped
from lineage_db.text.names import fold, literal, quote

T = TypeVar("T")

#: A generated column has a default that casts its expression. Literals of most types are cast too.
_MAY_BE_GENERATED = r"CAST\((?!'[^']*' AS (?!VARCHAR)[^()]*\)$)"
#: The shape of a query whose columns depend on nothing but its files.
_ONLY_FILES = re.compile(r"""FROM (?:\0'|"?\w+"?\([^()]*\))""")
_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog")


class LiveCatalog:
    """The catalog as one connection sees it, for the length of one statement or one flush."""

    def __init__(
        self,
        con: compat.Connection,
        cache: CatalogCache,
        scope: ConnectionScope | None = None,
        *,
        private: bool = False,
        in_transaction: bool | None = None,
        path: SearchPath | None = None,
    ) -> None:
        """`private` is for a connection that has no scope, and may have any temporary object.

        `path` replaces the connection's own search path.
        """
        self.con = con
        self.cache = cache
        self._scope = scope or ConnectionScope()
        if private:
            self._scope.has_private_routines = self._scope.has_private_objects = True
        self._in_transaction = in_transaction
        self._path = path
        #: Set once an answer was given that can change with no statement to tell us, as a file's columns can.
        self.is_volatile = False
        #: Cleared for a statement that overwrites files, after which a view over them may no longer bind.
        self.may_bind_views = True

    @property
    def state(self) -> object:
        """While this stays equal, so do the answers, but for volatile ones."""
        return self._scope, self.cache.version

    @property
    def in_transaction(self) -> bool:
        if self._in_transaction is None:
            self._in_transaction = compat.in_transaction(self.con)
        return self._in_transaction

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = self.locate(parts, inside)
        self.is_volatile |= found is None  # it is a Python variable or a file
        described = found and self.with_columns(found)
        if described and described.columns is None and described.kind == ObjectKind.TABLE:
            self.cache.invalidate([fold(parts[-1])])  # another connection has dropped it
            found = self.locate(parts, inside)
            return found and self.with_columns(found)
        return described

    def locate(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        if len(parts) == 3 and is_own(*map(fold, parts[1:])) and fold(parts[0]) not in self.databases():
            return Relation(parts[0], parts[1], parts[2], ObjectKind.VIEW, "system")  # in a hidden database

        def ask() -> Relation | None:
            found = probes.locate(self.con, self._candidates(parts, inside))
            return found and self._describe(*found)

        return self._own(fold(parts[-1]), ("locate", parts, inside, self._path), ask)

    def with_columns(self, relation: Relation) -> Relation:
        """A relation that was located, with its columns. They are None for a view that does not bind."""

        def ask() -> Relation:
            return replace(relation, columns=self._columns(relation))

        # A view follows what it reads, another catalog has writers of its own, and 1.5 cannot tell when a
        # connection that we do not watch has altered a table.
        if (
            relation.kind == ObjectKind.TABLE
            and relation.catalog_type == "duckdb"
            and compat.COUNTS_STATEMENTS
        ):
            return self._own(fold(relation.name), relation, ask)
        self.is_volatile = True
        return ask()

    def destination(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        return self.with_columns(self.place(parts, kind, temporary))

    def place(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        """Like `destination`, without columns."""

        def ask() -> Relation:
            candidates = [("temp", "main", parts[-1])] if temporary else list(self._candidates(parts, None))
            durable = [name for name in candidates if name[0] != "temp"]
            return self._describe((durable or candidates)[0], kind)

        return self._own(SETTINGS, ("place", parts, kind, temporary, self._path), ask)

    def stage(self, path: str) -> Relation:
        self.is_volatile = True
        path = file_location(path)
        name = path if "://" in path else probes.local_path(self.con, path)
        return Relation("", "", name.rstrip("/") or name, ObjectKind.STAGE, "file")

    def view_definition(self, view: Relation) -> str | None:
        def ask() -> str | None:
            wanted = tuple(map(fold, (view.catalog, view.schema, view.name)))
            query = render("engine/sql/view_definition", name=literal(view.name))
            rows = self.rows(query, temporary=view.catalog == "temp")
            return next((row[3] or None for row in rows if tuple(map(fold, row[:3])) == wanted), None)

        return self._own(fold(view.name), ("definition", view), ask) if compat.COUNTS_STATEMENTS else ask()

    def macros(self, parts: tuple[str, ...]) -> tuple[Macro, ...]:
        return self.called_macros(parts, None, False) + self.called_macros(parts, None, True)

    def called_macros(
        self, parts: tuple[str, ...], inside: Relation | None, table: bool
    ) -> tuple[Macro, ...]:
        if self._is_built_in(parts, inside, table):
            return ()
        # Listing them takes about 25 ms, so it waits until one may be called.
        listed = self._routines("macros", lambda: probes.macros(self._routine_rows("macros")))
        for *schemas, name in self._candidates(parts, inside):
            overloads = listed.get(tuple(map(fold, (schemas[0], schemas[-1], name))), ())
            if found := tuple(macro for macro in overloads if macro.returns_table == table):
                return found
        return ()

    def generating_definition(self, table: Relation) -> str | None:
        if table.catalog_type != "duckdb" or table.kind != ObjectKind.TABLE:
            return None
        return self._own(fold(table.name), ("generating", table), partial(self._generating_definition, table))

    def triggers(self, table: Relation) -> tuple[str, ...]:
        def ask() -> dict[tuple[str, ...], tuple[str, ...]]:
            found: dict[tuple[str, ...], tuple[str, ...]] = {}
            for *name, sql in self._routine_rows("triggers"):
                key = tuple(map(fold, name))
                found[key] = (*found.get(key, ()), sql)
            return found

        def lacks_any() -> bool:
            return bool(self.rows(render("engine/sql/lacks_triggers", alias=literal(table.catalog)))[0][0])

        # Listing them takes 10 ms the first time.
        if not compat.IS_2 or (
            not self._scope.has_private_routines
            and self._routines(("no triggers", table.catalog), lacks_any, TRIGGERS)
        ):
            return ()
        return self._routines("triggers", ask, TRIGGERS).get(
            tuple(map(fold, (table.catalog, table.schema, table.name))), ()
        )

    def is_aggregate(self, function: str) -> bool:
        def ask() -> bool:
            with compat.cursor(self.con) as side:
                return probes.is_aggregate(side, function)

        return self.cache.answer(ROUTINES, ("aggregate", function), ask)

    def describe(self, query: str) -> tuple[Column, ...] | None:
        self.is_volatile = True
        try:
            with self._binder() as con:
                return probes.describe(con, query)
        except duckdb.Error:  # the second cursor cannot take a search path that has an uncommitted schema
            return None

    def describe_files(self, query: str, paths: tuple[str, ...]) -> tuple[Column, ...] | None:
        self.is_volatile = True
        if _ONLY_FILES.fullmatch(shaped(query).shape) and (versions := probes.file_versions(paths)):
            return self._own(ROUTINES, ("files", query, versions), partial(self.describe, query))
        return self.describe(query) if all(map(probes.can_be_read_again, paths)) else None

    def parse_tree(self, query: str) -> str | None:
        return probes.parse_tree(self.con, query)

    def evaluate(self, expression: str) -> Constant:
        self.is_volatile = True
        return probes.evaluate(self.con, expression)

    def pivot_values(self) -> frozenset[str]:
        self.is_volatile = True
        rows = self.rows(read_sql("engine/sql/pivot_values"), temporary=True)
        return frozenset(fold(row[0]) for row in rows)

    def variable(self, name: str) -> Constant:
        self.is_volatile = True
        return probes.variable(self.con, name)

    def databases(self) -> dict[str, Database]:
        """By folded alias."""

        def ask() -> dict[str, Database]:
            # What a transaction has attached, it alone can see.
            known, rows = self.cache.attachments, self.rows(read_sql("engine/sql/databases"))
            found = {row: known.get(row) or read_database(row, self.rows) for row in rows}
            if len(known) > 1000:
                known.clear()
            known |= {row: db for row, db in found.items() if db.type != "duckdb"}
            return {fold(db.alias): db for db in (*found.values(), TEMP, SYSTEM)}

        return self.cache.answer(DATABASES, None, ask)

    def search_path(self) -> SearchPath:
        return self._path or self._own(SETTINGS, "search_path", partial(search_path, self.con))

    def rows(self, sql: str, parameters: Sequence[Any] = (), *, temporary: bool = False) -> list[compat.Row]:
        """Query the catalog: on a second cursor if that sees enough, which spares the user's profiler."""
        if temporary or (self._scope.has_private_objects and self.in_transaction):
            with suppress(compat.ResultPending):  # only before a statement runs, or in `extract`
                return compat.peek(self.con, sql, parameters or None)
        with compat.cursor(self.con) as side:
            return compat.run(side, sql, parameters or None)

    def _own(self, topic: Hashable, key: Hashable, ask: Callable[[], T]) -> T:
        return self.cache.answer(topic, key, ask, self._scope)

    def _routines(self, key: Hashable, ask: Callable[[], T], topic: Hashable = ROUTINES) -> T:
        return self.cache.answer(topic, key, ask, self._scope if self._scope.has_private_routines else None)

    def _routine_rows(self, name: str) -> list[compat.Row]:
        return self.rows(read_sql(f"engine/sql/{name}"), temporary=self._scope.has_private_routines)

    @contextmanager
    def _binder(self) -> Iterator[compat.Connection]:
        """A connection on which a statement may fail to bind, with the user's search path."""
        if not self.in_transaction:
            yield self.con
            return
        with compat.cursor(self.con) as side:
            if self.search_path() != ((self.cache.main, "main"),):
                path = ",".join(quote(*entry) for entry in self.search_path())
                compat.run(side, f"SET search_path = {literal(path)}")
            yield side

    def _columns(self, relation: Relation) -> tuple[Column, ...] | None:
        if relation.kind == ObjectKind.TABLE:
            return probes.table_columns(self.con, relation.parts)
        scope, query = self._scope, f"SELECT * FROM {quote(*relation.parts)}"
        # The user's statement has just bound the view, so it binds again unless its files have changed.
        if self.may_bind_views and (scope.has_private_objects or scope.has_private_routines):
            return probes.columns(self.con, query)
        with suppress(duckdb.Error), self._binder() as con:
            found = probes.columns(con, query)
            # A second cursor lacks some of the user's settings, such as `file_search_path`.
            return found or (
                probes.columns(self.con, query) if self.may_bind_views and con is not self.con else None
            )
        return None

    def _generating_definition(self, table: Relation) -> str | None:
        temporary = table.catalog == "temp"
        query = f"SELECT dflt_value FROM system.main.pragma_table_info({literal(quote(*table.parts))})"
        try:
            defaults = self.rows(query, temporary=temporary)
        except duckdb.CatalogException:  # a half-read result keeps us from the only connection that sees it
            return None
        if not any(row[0] and re.match(_MAY_BE_GENERATED, row[0]) for row in defaults):
            return None
        query = render("engine/sql/table_definition", name=literal(table.name))
        wanted = tuple(map(fold, (table.catalog, table.schema)))
        rows = self.rows(query, temporary=temporary)
        return next((row[2] for row in rows if tuple(map(fold, row[:2])) == wanted), None)

    def _is_built_in(self, parts: tuple[str, ...], inside: Relation | None, table: bool) -> bool:
        """False if it is not, and if only a list of the macros could tell."""
        if self._scope.has_private_routines and self.in_transaction:
            return False
        path = self.search_path()
        if inside and inside.catalog != "temp" and inside.parts[:-1] not in path:
            return False

        def ask() -> bool:
            with suppress(duckdb.Error), self._binder() as con:
                return probes.is_built_in(con, parts, table)
            return False

        return self._routines((path, parts, table), ask)

    def _candidates(self, parts: tuple[str, ...], inside: Relation | None) -> Iterator[tuple[str, ...]]:
        """The fully qualified names that DuckDB tries for a name, in its order."""
        *qualifier, name = parts
        first = fold(qualifier[0]) if qualifier else None
        database = self.databases().get(first) if first else None
        if database and len(qualifier) > 1:
            in_system = fold(qualifier[1]) in _SYSTEM_SCHEMAS
            if database.type in ("postgres", "mysql") and fold(qualifier[1]) == "main":
                qualifier[1] = database.default_schema
            yield ("system" if in_system else database.alias, *qualifier[1:], name)
            return
        if first in _SYSTEM_SCHEMAS:
            yield ("system", *qualifier, name)
            return
        search = self.search_path()
        own = (inside.parts[:-1], (inside.catalog, "main")) if inside and inside.catalog != "temp" else ()
        path = (("temp", "main"), *own, *search, ("system", "main"), ("system", "pg_catalog"))
        if database:
            yield from ((*entry, name) for entry in path if fold(entry[0]) == first)
            yield (database.alias, database.default_schema, name)
        elif first:
            yield from ((entry[0], *parts) for entry in path if fold(entry[1]) == first)
            yield from ((entry[0], *parts) for entry in (*own, search[0]))
        else:
            yield from ((*entry, name) for entry in path)

    def _describe(self, parts: tuple[str, ...], kind: ObjectKind) -> Relation:
        alias, *outer, schema, name = parts
        if fold(alias) not in self.databases():
            self.cache.invalidate([DATABASES])
        database = self.databases()[fold(alias)]
        type_ = database.type
        # Where there is no history, even a table with one of our names is the user's.
        if is_own(fold(schema), fold(name)) and probes.locate(self.con, [(alias, schema, "lineage_meta")]):
            type_ = "system"
        transient = database.type == "duckdb" and not database.location and database.alias != self.cache.main
        return Relation(
            database.alias, schema, name, kind, type_, None, tuple(outer), database.location, transient
        )
