"""`connect`, `wrap` and `extract`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, cast, get_args

import duckdb

from lineage_db.catalog import Catalog
from lineage_db.connection import hooks
from lineage_db.connection.family import Family
from lineage_db.connection.handle import Lineage
from lineage_db.connection.plans import NotYetRun
from lineage_db.connection.scripts import read_steps
from lineage_db.connection.session import Session, shielded
from lineage_db.engine import compat
from lineage_db.engine.catalog import Facts, LiveCatalog
from lineage_db.errors import LineageError
from lineage_db.model import QueryLineage
from lineage_db.recording import site
from lineage_db.recording.privacy import StatementText
from lineage_db.sqltext.statements import Verb

if TYPE_CHECKING:

    class Connection(duckdb.DuckDBPyConnection):
        """A DuckDB connection that records lineage. At run time it is a `DuckDBPyConnection`."""

        @property
        def lineage(self) -> Lineage: ...

        def cursor(self) -> Connection: ...

        def __enter__(self) -> Connection: ...

else:
    Connection = duckdb.DuckDBPyConnection

PathLike = str | os.PathLike[str]


def connect(
    *args: Any, history: PathLike | None = None, statement_text: StatementText | None = None, **kwargs: Any
) -> Connection:
    """Open a database as `duckdb.connect` does, with the same arguments, and record its lineage.

    `history` names another DuckDB file to keep the lineage in. `statement_text` is what is kept of the
    SQL: "full", "blank" (without literals) or "none". They default to the environment variables
    LINEAGE_DB_HISTORY and LINEAGE_DB_STATEMENT_TEXT.
    """
    options = _options(history, statement_text)
    database = args[0] if args else kwargs.get("database")
    # DuckDB shares an in-memory database that has a name, as it shares a file.
    name = (
        database if isinstance(database, str) and database.startswith(":memory:") and database[8:] else None
    )
    return _wrap(compat.connect(*args, **kwargs), *options, name)


def wrap(
    connection: duckdb.DuckDBPyConnection,
    *,
    history: PathLike | None = None,
    statement_text: StatementText | None = None,
) -> Connection:
    """Make an open connection record lineage, in place, and return it. See `connect` for the options."""
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise TypeError(f"wrap() takes a DuckDB connection, not {type(connection).__name__}")
    con = _wrap(connection, *_options(history, statement_text), None)
    if session := hooks.SESSIONS.get(id(con)):
        with shielded("tell whether a transaction is open"):
            session.check_transaction(con)
    return con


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


def _options(history: PathLike | None, text: str | None) -> tuple[str | None, StatementText]:
    history = history or os.environ.get("LINEAGE_DB_HISTORY")
    text = text or os.environ.get("LINEAGE_DB_STATEMENT_TEXT") or "full"
    if text not in get_args(StatementText):
        raise ValueError(f"statement_text must be one of {', '.join(get_args(StatementText))}, not {text!r}")
    return site.absolute(history) if history else None, cast(StatementText, text)


def _wrap(con: compat.Connection, history: str | None, text: StatementText, name: str | None) -> Connection:
    if id(con) not in hooks.SESSIONS:
        with shielded("set up a connection, which records no lineage"):
            compat.warn_of_missing_names()
            session = Session(Family(con, history, text, name), is_root=True)
            try:
                hooks.adopt(con, session)
            except Exception:
                session.leave()
                raise
    return cast(Connection, con)


def _lineage(con: compat.Connection) -> Lineage:
    session = hooks.SESSIONS.get(id(con))
    if session is None or session.family.is_closed:
        raise AttributeError(
            "this connection records no lineage: it is closed, or was not opened by lineage_db"
        )
    return Lineage(con, session)


hooks.HOOKS["lineage"] = property(_lineage)
