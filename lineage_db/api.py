"""`connect`, `wrap`, `install` and `extract`."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, Unpack, cast

import duckdb

from lineage_db import wrapper
from lineage_db.capture.group import ConnectionGroup
from lineage_db.capture.session import SESSIONS, Session
from lineage_db.engine import compat
from lineage_db.engine.compat import named_like
from lineage_db.errors import LineageError, log_errors
from lineage_db.options import Options, Settings

if TYPE_CHECKING:
    from lineage_db.lineage import Lineage
    from lineage_db.model import QueryLineage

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
    """Open a database as `duckdb.connect` does, and record its lineage. `Options` has our own arguments."""
    settings = Settings(options)
    con = compat.connect(database, read_only, config or {})
    name = os.fspath(database) if isinstance(database, os.PathLike) else database
    if name in ("", ":memory:"):
        return _wrap(con, settings, None, read_only, is_known=True)
    if name.startswith(
        ":memory:"
    ):  # DuckDB shares an in-memory database that has a name, as it shares a file
        return _wrap(con, settings, name, read_only, is_known=True)
    path = os.path.realpath(name) if os.path.isfile(name) else None
    is_clean = not any(os.path.exists(f"{path}.{suffix}") for suffix in ("lineage", "lineage-waiting"))
    is_known = path is not None and is_clean and "access_mode" not in (config or {})
    return _wrap(con, settings, path, read_only, is_known=is_known)


def wrap(connection: duckdb.DuckDBPyConnection, **options: Unpack[Options]) -> Connection:
    """Make an open connection record lineage, in place, and return it."""
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise TypeError(f"wrap() takes a DuckDB connection, not {type(connection).__name__}")
    return _wrap_used(connection, Settings(options))


def install(**options: Unpack[Options]) -> None:
    """Make `duckdb.connect`, and the default connection behind `duckdb.sql` and its kind, record lineage.

    It holds for the rest of the process. Another call only changes the options of later connections.
    """
    from lineage_db.wrapper.module_functions import ORIGINALS

    global _installed
    Settings(options)  # a wrong option is refused here, not in the middle of the program
    _installed = options
    vars(duckdb).update({name: module_function(name) for name in ORIGINALS}, connect=_installed_connect)


@cache
def module_function(name: str) -> Callable[..., Any] | None:
    """Our form of one of DuckDB's module-level functions; None if it needs none."""
    from lineage_db.wrapper.module_functions import ORIGINALS, recorded

    return recorded(name, _wrap_default) if name in ORIGINALS else None


def _wrap_default(con: compat.Connection) -> None:
    """Libraries use the default connection too, so it attaches `history=` only when it first writes."""
    _wrap_used(con, Settings(_installed, attaches_late=True))


@named_like(compat.connect)
def _installed_connect(*args: Any, **kwargs: Any) -> Connection:
    return connect(*args, **{**_installed, **kwargs})


def extract(sql: str, con: duckdb.DuckDBPyConnection) -> QueryLineage:
    """The lineage that one statement would have on a connection, wrapped or not. It is not run."""
    from lineage_db.capture.reading import read_statements
    from lineage_db.engine.cache import CatalogCache
    from lineage_db.engine.catalog import LiveCatalog
    from lineage_db.engine.decorators import DryRunCatalog
    from lineage_db.model import QueryLineage
    from lineage_db.planner import plan
    from lineage_db.text.statements import Verb

    statements = read_statements(sql)
    if len(statements) > 1:
        raise LineageError(f"extract() takes one statement, not {len(statements)}")
    if not statements or statements[0].verb not in (Verb.WRITE, Verb.CREATE):
        return QueryLineage(None)
    if session := SESSIONS.get(id(con)):
        catalog = session.catalog(con)
    else:
        with compat.cursor(con) as side:
            cache = CatalogCache(compat.evaluate(side, "system.main.current_database()"))
        catalog = LiveCatalog(con, cache, private=True)
    return plan(statements[0].text, DryRunCatalog(catalog)).lineage


def _wrap(
    con: compat.Connection, settings: Settings, database: str | None, read_only: bool, *, is_known: bool
) -> Connection:
    """`is_known` says that no earlier process left events, so the recorder can wait for its first use."""
    if id(con) not in SESSIONS:
        with log_errors("set up a connection, which records no lineage"):
            compat.warn_of_missing_names()
            session = Session(ConnectionGroup(con, settings, database, read_only))
            try:
                if settings.history or not is_known:
                    session.group.open_recorder()
                wrapper.adopt(con, session)
            except BaseException:
                session.close()
                raise
    if (adopted := SESSIONS.get(id(con))) and settings.has_extensions:
        with log_errors("switch an option on"):
            settings.extend(adopted.recorder)
    return cast(Connection, con)


def _wrap_used(con: compat.Connection, settings: Settings) -> Connection:
    """Wrap a connection that may have a transaction, a search path and temporary objects."""
    is_new = id(con) not in SESSIONS
    _wrap(con, settings, None, False, is_known=False)
    if is_new and (session := SESSIONS.get(id(con))):
        with log_errors("look at a connection's transaction and search path"):
            session.scope.has_private_objects = True
            session.check_transaction(con)
            with suppress(duckdb.TransactionException):
                session.search_path = session.catalog(con).search_path()
    return cast(Connection, con)


def _lineage(con: compat.Connection) -> Lineage:
    from lineage_db.lineage import Lineage

    try:
        return Lineage(con)
    except LineageError as error:
        raise AttributeError(str(error)) from None


wrapper.HOOKS["lineage"] = property(_lineage)
