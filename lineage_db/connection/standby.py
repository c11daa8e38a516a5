"""Keeps a connection plain for as long as it only reads, so that a reader never imports the wrapper.

Any call that is not known to be harmless wraps the connection first.
"""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Callable
from typing import Any

from lineage_db.connection import trampoline
from lineage_db.connection.plain_queries import is_plain_query
from lineage_db.engine import compat
from lineage_db.engine.compat import PLAIN, Connection, named_like

_HARMLESS = re.compile(r"__\w+__|fetch\w+|df|interrupt|description|rowcount")

_lock = threading.RLock()
_wrap: Callable[[Connection], object]


def is_possible() -> bool:
    """Once the wrapper is loaded there is nothing to save, and a view may read lineage that waits."""
    return compat.IS_2 and "lineage_db.connection.hooks" not in sys.modules


def stand_by(con: Connection, wrap: Callable[[Connection], object]) -> None:
    global _wrap
    _wrap = wrap
    con.__class__ = _StandingBy


def wake(con: Connection) -> None:
    """Wrap the connection if it stands by."""
    with _lock:
        if type(con) is _StandingBy:
            _wrap(con)
        if type(con) is _StandingBy:  # wrapping failed, and has warned of it
            con.__class__ = Connection


def _only_reads(query: object = None, *_: object) -> bool:
    return type(query) is str and is_plain_query(query)


def _waking(name: str) -> Callable[..., Any]:
    @named_like(PLAIN[name])
    def method(con: Connection, /, *args: Any, **kwargs: Any) -> Any:
        if name == "execute" and type(con) is _StandingBy and is_possible() and _only_reads(*args):
            return trampoline.call(PLAIN[name], con, *args, **kwargs)
        wake(con)
        return trampoline.call(getattr(con, name), *args, **kwargs)

    return method


def _closing(name: str) -> Callable[..., Any]:
    """`with` looks up `__exit__` at the start, so by now the connection may be wrapped."""

    @named_like(PLAIN[name])
    def method(con: Connection, /, *args: Any, **kwargs: Any) -> Any:
        with _lock:
            if type(con) is _StandingBy:
                con.__class__ = Connection
        return getattr(con, name)(*args, **kwargs)

    return method


def _lineage(con: Any) -> Any:
    wake(con)
    return con.lineage


_StandingBy = compat.subclass(
    {name: _waking(name) for name in PLAIN if not _HARMLESS.fullmatch(name)}
    | {name: _closing(name) for name in ("close", "__exit__")}
    | {"lineage": property(_lineage)}
)
