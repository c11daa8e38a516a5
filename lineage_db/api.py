"""`connect`, `wrap`, `install` and `extract`."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Unpack, cast

import duckdb

from lineage_db.catalog import Catalog
from lineage_db.connection import hooks, standby
from lineage_db.connection.client_session import ClientSession
from lineage_db.connection.family import Family
from lineage_db.connection.plans import NotYetRun
from lineage_db.connection.session import shielded
from lineage_db.connection.steps import read_steps
from lineage_db.engine import compat
from lineage_db.engine.catalog import Facts, LiveCatalog
from lineage_db.engine.compat import named_like
from lineage_db.engine.databases import Database
from lineage_db.errors import LineageError
from lineage_db.model import QueryLineage
from lineage_db.options import Options, Settings
from lineage_db.recording.recorder import Recorder
from lineage_db.text.statements import Verb

if TYPE_CHECKING:
    from lineage_db.handle import Lineage

    class Connection(duckdb.DuckDBPyConnection):
        """A DuckDB connection that records lineage. At run time it is a `DuckDBPyConnection`."""

        @property
        def lineage(self) -> Lineage: ...

        def cursor(self) -> Connection: ...

        def duplicate(self) -> Connection: ...

        def execute(self, query: duckdb.Statement | str, parameters: object = None) -> Connection: ...

        def __enter__(self) -> Connection: ...

else:
    Connection = duckdb.DuckDBPyConnection

#: What `install` was last given.
_installed: Options = {}


def connect(
    database: str | os.PathLike[str] = ":memory:",
    read_only: bool = False,
    config: dict[str, Any] | None = None,
    **options: Unpack[Options],
) -> Connection:
    """Like `opening.connect`, and wrapped at once."""
    settings = Settings(options)
    # DuckDB shares an in-memory database that has a name, as it shares a file.
    name = (
        database if isinstance(database, str) and database.startswith(":memory:") and database[8:] else None
    )
    return _wrap(compat.connect(database, read_only, config or {}), settings, name)


def wrap(connection: duckdb.DuckDBPyConnection, **options: Unpack[Options]) -> Connection:
    """Make an open connection record lineage, in place, and return it."""
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise TypeError(f"wrap() takes a DuckDB connection, not {type(connection).__name__}")
    standby.wake(connection)
    return _join_transaction(_wrap(connection, Settings(options), None))


def wrap_late(con: compat.Connection) -> None:
    """For a connection that stood by. Variables that were set after it was opened do not count."""
    _wrap(con, Settings({}, environ={}), None)


def _join_transaction(con: Connection) -> Connection:
    if session := hooks.SESSIONS.get(id(con)):
        with shielded("tell whether a transaction is open"):
            session.check_transaction(con)
    return con


def install(**options: Unpack[Options]) -> None:
    """Make `duckdb.connect`, and the default connection behind `duckdb.sql` and its kind, record lineage.

    It holds for the rest of the process. Another call only changes the options of later connections.
    """
    from lineage_db.connection.module_functions import ORIGINALS

    global _installed
    Settings(options)  # a wrong option is refused here, not in the middle of the program
    _installed = options
    vars(duckdb).update({name: module_function(name) for name in ORIGINALS}, connect=_installed_connect)


@cache
def module_function(name: str) -> Callable[..., Any] | None:
    """Our form of one of DuckDB's module-level functions; None if it needs none."""
    from lineage_db.connection.module_functions import ORIGINALS, recorded

    return recorded(name, _wrap_default) if name in ORIGINALS else None


def _wrap_default(con: compat.Connection) -> None:
    standby.wake(con)
    _join_transaction(_wrap(con, _DefaultSettings(_installed), None))


class _DefaultSettings(Settings):
    """Libraries ask the default connection for trifles. That must not tie up a `history=` file."""

    def make_recorder(self, main: Database, facts: Facts) -> Recorder:
        recorder = super().make_recorder(main, facts)
        recorder.recovers_late = main.location is None and not recorder.site.is_shared
        return recorder


@named_like(compat.connect)
def _installed_connect(*args: Any, **kwargs: Any) -> Connection:
    return connect(*args, **{**_installed, **kwargs})


def extract(sql: str, con: duckdb.DuckDBPyConnection) -> QueryLineage:
    """The lineage that one statement would have on a connection, wrapped or not. It is not run."""
    from lineage_db.planner import plan

    steps = read_steps(sql)
    if len(steps) > 1:
        raise LineageError(f"extract() takes one statement, not {len(steps)}")
    if not steps or steps[0].statement.verb not in (Verb.WRITE, Verb.CREATE):
        return QueryLineage(None)
    session = hooks.SESSIONS.get(id(con))
    catalog = session.catalog(con) if session else LiveCatalog(con, Facts(_main_alias(con)), private=True)
    return plan(steps[0].statement.text, cast(Catalog, NotYetRun(catalog))).lineage


def _main_alias(con: compat.Connection) -> str:
    with compat.cursor(con) as side:
        return compat.evaluate(side, "current_database()")


def _wrap(con: compat.Connection, settings: Settings, name: str | None) -> Connection:
    if id(con) not in hooks.SESSIONS:
        with shielded("set up a connection, which records no lineage"):
            compat.warn_of_missing_names()
            family = Family(con, (settings.history, name), settings.text, settings.make_recorder)
            session = ClientSession(family, environ=settings.environ)
            try:
                hooks.adopt(con, session)
            except Exception:
                session.leave()
                raise
    if adopted := hooks.SESSIONS.get(id(con)):
        with shielded("switch an option on"):
            settings.extend(adopted.recorder)
    return cast(Connection, con)


def _lineage(con: compat.Connection) -> Lineage:
    from lineage_db.handle import Lineage

    try:
        return Lineage(con)
    except LineageError as error:
        raise AttributeError(str(error)) from None


hooks.HOOKS["lineage"] = property(_lineage)
