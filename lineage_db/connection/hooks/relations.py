"""The connection's methods that make a relation or bind a name, where 1.5 and 2.0 are alike."""

from __future__ import annotations

from threading import get_ident
from typing import Any

from lineage_db.connection import trampoline
from lineage_db.connection.client_session import ClientSession
from lineage_db.connection.hooks.registry import Method, hook
from lineage_db.connection.scripts import aimed
from lineage_db.connection.steps import read_steps
from lineage_db.engine.catalog import HISTORY_SCHEMA
from lineage_db.engine.compat import Connection
from lineage_db.text.names import quote, split_name


@hook("table", "view")
def _table(plain: Method, session: ClientSession, con: Connection, *args: Any, **kwargs: Any) -> Any:
    session.thread = get_ident()
    if len(args) == 1 and isinstance(args[0], str) and HISTORY_SCHEMA in args[0].lower():
        (step,) = read_steps(f"FROM {quote(*split_name(args[0]))}")
        if step.mentions:
            args = (aimed(session, con, step).removeprefix("FROM "),)
    return trampoline.call(plain, con, *args, **kwargs)


@hook("table_function")
def _table_function(
    plain: Method, session: ClientSession, con: Connection, name: Any, parameters: Any = None
) -> Any:
    if isinstance(name, str) and read_steps(f"FROM {quote(name)}()")[0].mentions:
        markers = ", ".join("?" for _ in parameters or ())
        return con.sql(f"FROM {quote(name)}({markers})", params=parameters)
    return trampoline.call(plain, con, name, parameters)


@hook("register", "unregister", "create_function", "remove_function")
def rebind(plain: Method, session: ClientSession, con: Connection, *args: Any, **kwargs: Any) -> Any:
    session.plans.clear()
    session.python.results.clear()
    return trampoline.call(plain, con, *args, **kwargs)
