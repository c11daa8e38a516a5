"""Which connections are ours, and which of their methods we replace."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from lineage_db.connection import trampoline
from lineage_db.connection.client_session import ClientSession
from lineage_db.engine import compat
from lineage_db.engine.compat import PLAIN, Connection, named_like

Method = compat.Method

#: By `id` of the connection, which has no room for an attribute.
SESSIONS: dict[int, ClientSession] = {}
#: Method name -> replacement.
HOOKS: dict[str, Any] = {}
#: Called with each connection that becomes ours.
ON_ADOPTION: list[Callable[[Connection, ClientSession], None]] = []
_finalizers: dict[int, Callable[[], Any]] = {}


def hook(*names: str, into: dict[str, Any] = HOOKS) -> Callable[[Method], Method]:
    """Register `function(plain, session, con, ...)` for those of `names` that this DuckDB has."""

    def register(function: Method) -> Method:
        for name in names:
            if name in PLAIN:
                into[name] = _method(PLAIN[name], function)
        return function

    return register


def is_about_arguments(error: TypeError) -> bool:
    """The call that has just failed never began. Handed to DuckDB, it gets DuckDB's own message."""
    return error.__traceback__ is not None and error.__traceback__.tb_next is None


def _method(plain: Method, function: Method) -> Method:
    @named_like(plain)
    def method(con: Connection, /, *args: Any, **kwargs: Any) -> Any:
        session = SESSIONS.get(id(con))
        if session is not None and not session.family.is_closed:
            try:
                return function(plain, session, con, *args, **kwargs)
            except TypeError as error:
                if not is_about_arguments(error):
                    raise
        return trampoline.call(plain, con, *args, **kwargs)

    return method


def adopt(con: Connection, session: ClientSession) -> None:
    """From now on, the connection's calls are seen."""
    key = id(con)
    SESSIONS[key] = session  # first, since another thread may be calling a connection that stood by
    try:
        compat.intercept(con, HOOKS)
        for callback in ON_ADOPTION:
            callback(con, session)
    except BaseException:
        del SESSIONS[key]
        raise
    finalizer = _finalizers[key] = weakref.finalize(con, _forget, key)
    finalizer.atexit = False


def release(con: Connection) -> None:
    if finalizer := _finalizers.get(id(con)):
        finalizer()


def _forget(key: int) -> None:
    del _finalizers[key]
    SESSIONS.pop(key).leave()
