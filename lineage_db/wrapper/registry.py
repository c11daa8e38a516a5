"""Which connections are ours, and which of their methods we replace."""

from __future__ import annotations

import _thread
import threading
import weakref
from collections.abc import Callable
from typing import Any

from lineage_db.capture.group import ABANDONED, close_abandoned
from lineage_db.capture.session import SESSIONS, Session
from lineage_db.engine import compat
from lineage_db.engine.compat import PLAIN, Connection, named_like
from lineage_db.wrapper import trampoline

Method = compat.Method

#: Method name -> replacement.
HOOKS: dict[str, Any] = {}
#: Called with each connection that becomes ours.
ON_ADOPTION: list[Callable[[Connection, Session], None]] = []
_finalizers: dict[int, weakref.finalize[[int], Connection]] = {}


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
        if session is not None and not session.group.is_closed:
            try:
                return function(plain, session, con, *args, **kwargs)
            except TypeError as error:
                if not is_about_arguments(error):
                    raise
        return trampoline.call(plain, con, *args, **kwargs)

    return method


def adopt(con: Connection, session: Session) -> None:
    """From now on, the connection's calls are seen."""
    key = id(con)
    SESSIONS[key] = session
    session.python.find_variable = trampoline.variable
    try:
        compat.intercept(con, HOOKS)
        for callback in ON_ADOPTION:
            callback(con, session)
    except BaseException:
        del SESSIONS[key]
        raise
    finalizer = _finalizers[key] = weakref.finalize(con, _abandon, key)
    finalizer.atexit = False


def release(con: Connection) -> None:
    """The connection is being closed."""
    if (finalizer := _finalizers.pop(id(con), None)) and finalizer.detach():
        SESSIONS.pop(id(con)).close()


def _abandon(key: int) -> None:
    """The connection has been freed."""
    del _finalizers[key]
    session = SESSIONS.pop(key)
    ABANDONED.append((session.group, session.close))
    try:
        close_abandoned()
    except KeyboardInterrupt:  # Python ignores what a finalizer raises, so Ctrl-C is pressed again after it
        threading.Timer(0.01, _thread.interrupt_main).start()
