"""Where a history lives within the user's DuckDB instance, and putting it there."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache

import duckdb

from lineage_db import functions, own_objects
from lineage_db.engine import compat
from lineage_db.engine.databases import Database
from lineage_db.errors import LineageError, warn
from lineage_db.history import clock, schema, tables
from lineage_db.history.events import Origin
from lineage_db.history.store import Store
from lineage_db.resolve import assembly
from lineage_db.text.names import fold, literal

#: Hidden databases of ours: the file given as `history=`; the stand-in for a database that cannot be
#: written; and a fresh copy for a transaction whose view of the history is older than its last flush.
ELSEWHERE, STAND_IN, SNAPSHOT = "lineage_history", "lineage_stand_in", "lineage_snapshot"
#: What the name of a history ends in, where it is kept beside a file that cannot hold one.
BESIDE = ".lineage.duckdb"


@cache
def definitions() -> schema.Definitions:
    return schema.Definitions(assembly.views(), functions.macros(), functions.fingerprint())


class HistoryLocation:
    """The database that holds a history, and the files that go with it."""

    #: Other processes write to it too.
    is_shared = False

    #: The warning for a journal that cannot be written.
    without_journal = "the crash log cannot be written, so each statement now goes straight to the history"

    def __init__(self, main: Database, path: str | None, instance: str) -> None:
        self.main = main
        #: Unique to this opening of the database.
        self.instance = instance
        #: The file that holds the history; None in memory.
        self.path = path or (main.location if main.type == "duckdb" else None)
        self.is_embedded = main.type == "duckdb" and self.path == main.location
        self.can_be_written = not (main.read_only if self.is_embedded else self.path is None)
        #: What is written to it outlives the process.
        self.is_durable = self.path is not None and self.can_be_written
        #: A history in a file of its own has been attached.
        self.is_attached = False
        self._standing_in = False
        #: What the user wants the main database's namespace to be.
        self.namespace: str | None = None

    @property
    def journal_path(self) -> str | None:
        return f"{self.path}.lineage" if self.path and "://" not in self.path else None

    @property
    def waiting_folder(self) -> str:
        """Where events wait whose writer cannot reach the history: a forked worker, or a second process."""
        if self.journal_path:
            return f"{self.journal_path}-waiting"
        return os.path.join(os.environ.get("TMPDIR", "/tmp"), f"lineage_db-{self.instance}")

    def database(self, databases: dict[str, Database]) -> Database | None:
        """The history's database, if the user can see it."""
        if self.path is None:
            return databases.get(fold(self.main.alias)) if self.is_embedded else None
        return next((db for db in databases.values() if db.location == self.path), None)

    def home_alias(self, databases: dict[str, Database]) -> str | None:
        database = self.database(databases) if self.is_embedded else None
        return database.alias if database else None

    def origin(self, session: str, databases: dict[str, Database]) -> Origin:
        return Origin(session, self.instance, self.home_alias(databases), "", *self._chosen_namespace())

    def _chosen_namespace(self) -> tuple[str | None, str | None]:
        return self.namespace, self.main.location if self.namespace else None

    def store(self, cursor: compat.Connection, databases: dict[str, Database]) -> Store:
        """The history as it is. A file given as `history=` is attached, and so created."""
        if self._standing_in or not (self.path or self.is_embedded):
            return self.stand_in(cursor, databases)
        if database := self.database(databases):
            return Store(cursor, database.alias)
        if self.is_embedded:
            raise LineageError(f"{self.main.alias}, which holds the history, is detached")
        if not self.is_attached:
            attach_hidden(cursor, self.path or "", ELSEWHERE)
            self.is_attached = True
        return Store(cursor, ELSEWHERE)

    def stand_in(self, cursor: compat.Connection, databases: dict[str, Database]) -> Store:
        """From now on, work on a copy in memory."""
        if not self._standing_in:
            original = self.store(cursor, databases) if self.is_embedded else None
            copy_history(cursor, original, STAND_IN, self.home_alias(databases))
            self._standing_in = True
        return Store(cursor, STAND_IN)


def default_path(main: Database) -> str | None:
    """A DuckLake or SQLite file cannot hold a history, so that is kept in a DuckDB file beside it."""
    if main.type in ("duckdb", "motherduck") or not main.location or "://" in main.location:
        return None
    return f"{absolute(main.location)}{BESIDE}"


def file_of(database: str) -> str | None:
    """The local file behind an argument of `connect`, which may begin with `ducklake:` or `sqlite:`."""
    path = re.sub(r"^(?:(?:ducklake|sqlite|duckdb):)+", "", database)
    return None if re.match(r"(?:postgres|mysql|md):|\w\w+://", path) else path


def absolute(path: str | os.PathLike[str]) -> str:
    """A path as DuckDB reports it."""
    return os.path.realpath(os.path.expanduser(path))


def attach_hidden(cursor: compat.Connection, path: str, alias: str) -> None:
    compat.run(
        cursor, f"ATTACH IF NOT EXISTS {literal(path)} AS {alias} (TYPE duckdb, READ_WRITE, HIDDEN true)"
    )


def is_current(settings: dict[str, str]) -> bool:
    return settings.get("definitions") == functions.fingerprint()


def has_current_format(settings: dict[str, str]) -> bool:
    return settings.get("format_version") == str(tables.FORMAT_VERSION)


def set_up(store: Store) -> dict[str, str]:
    """Install or update our objects where need be, and return the history's settings."""
    if compat.has_table(store.cursor, store.alias, schema.ASIDE, "lineage_meta"):
        # A process died in the middle of an import.
        store.run_all(schema.move_back(store.alias, stored_tables(store.cursor, store.alias, schema.ASIDE)))
        store.run_all(schema.install(store.alias, definitions(), own_objects.macro_names()))
    settings = store.settings()
    if (format_version := int(settings.get("format_version", tables.FORMAT_VERSION))) < tables.FORMAT_VERSION:
        from lineage_db.history import migration

        with store.transaction():
            migration.upgrade(store, format_version)
    if not is_current(settings):
        if not settings:
            _leave_room_for_the_user(store)
        own = settings.get("macros", "").split()
        try:
            store.run_all(schema.install(store.alias, definitions(), own))
        except duckdb.CatalogException:
            listed = store.run(tables.sql("macro_names", alias=literal(store.alias)))
            taken = frozenset(name for (name,) in listed if name in own_objects.macro_names()).difference(own)
            warn(f"the database has a macro of its own named {', '.join(sorted(taken))}, so ours is left out")
            store.run_all(schema.install(store.alias, replace(definitions(), left_out=taken), own))
        settings = store.settings()
    clock.stay_after(int(settings.get("version", 0)))
    return settings


def _leave_room_for_the_user(store: Store) -> None:
    """Before a first install. The user may have a schema of our schema's name."""
    for name in (*own_objects.table_names(), *own_objects.view_names()):
        if compat.has_table(store.cursor, store.alias, tables.SCHEMA, name, kinds=("TABLE", "VIEW")):
            raise LineageError(
                f"{tables.SCHEMA}.{name} is not ours, but the history needs that name: "
                "rename it, or pass history= to keep the lineage in another file"
            )


def schema_objects(con: compat.Connection, alias: str, name: str = tables.SCHEMA) -> list[str]:
    """The names of all that is in a schema, whoever made it."""
    query = tables.sql("schema_objects", alias=literal(alias), schema_name=literal(name))
    return [found for (found,) in compat.peek(con, query)]


def stored_tables(con: compat.Connection, alias: str, name: str = tables.SCHEMA) -> list[str]:
    """Our tables in a schema."""
    return [found for found in schema_objects(con, alias, name) if found in own_objects.table_names()]


def copy_history(
    cursor: compat.Connection, original: Store | None, alias: str, home_alias: str | None
) -> Store:
    """Fill a hidden in-memory database with a history's rows."""
    attach_hidden(cursor, ":memory:", alias)
    copy = Store(cursor, alias)
    settings = original.settings() if original else {}
    set_up(copy)
    with copy.transaction():
        for table in schema.all_tables():
            if (
                table != "lineage_meta"
                and original
                and compat.has_table(cursor, original.alias, tables.SCHEMA, table)
            ):
                copy.run(f"CREATE OR REPLACE TABLE {copy.schema}.{table} AS FROM {original.schema}.{table}")
        kept = {name: value for name, value in settings.items() if name not in ("definitions", "macros")}
        copy.set({**kept, "home_alias": home_alias})
    set_up(copy)  # the original may have an earlier format
    return copy


def views_that_read_lineage(cursor: compat.Connection) -> set[str]:
    """The folded names of the user's views over our macros and views."""
    pattern = "|".join((tables.SCHEMA, *sorted(own_objects.macro_names())))
    return {
        fold(name) for (name,) in compat.run(cursor, tables.sql("views_matching", pattern=literal(pattern)))
    }
