"""A SELECT that writes commits only once its rows are read. Only until then are fetches watched."""

from __future__ import annotations

from functools import cache
from typing import Any, cast

from lineage_db.capture.session import Session
from lineage_db.engine import compat, compat_api
from lineage_db.engine.compat import Connection
from lineage_db.errors import log_errors
from lineage_db.wrapper.registry import HOOKS, Method, hook

_FETCHES = "fetchall fetchone fetchmany fetchnumpy fetchdf fetch_df fetch_df_chunk df tf torch complete"
WATCHED: dict[str, Method] = {}


def watch(con: Connection) -> None:
    if compat.IS_2 and "abort" not in vars(type(con)):
        con.__class__ = _watching(cast(Any, type(con)))


def replace_result(session: Session, con: Connection) -> None:
    """The next `execute()` makes the SELECT commit, read or not."""
    if session.pending_write:
        try:
            compat.drop_pending_result(con)
        except BaseException:
            _settle(session, con, committed=False)
            raise
        _settle(session, con, committed=True)


@cache
def _watching(ordinary: type) -> type:
    return compat_api.subclass(ordinary, WATCHED)


def _settle(session: Session, con: Connection, *, committed: bool) -> None:
    compat.intercept(con, HOOKS)
    record, session.pending_write = session.pending_write, None
    if record and committed:
        with log_errors("record a statement"):
            record(con)


@hook(*_FETCHES.split(), compat_api.FETCH_ARROW, into=WATCHED)
def _fetch(plain: Method, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    try:
        result = plain(con, *args, **kwargs)
    except TypeError:
        raise  # wrong arguments: nothing was fetched
    except BaseException:
        _settle(session, con, committed=False)
        raise
    if session.pending_write and not compat.has_pending_result(con):
        _settle(session, con, committed=True)
    return result


@hook("abort", into=WATCHED)
def _abort(plain: Method, session: Session, con: Connection) -> Any:
    _settle(session, con, committed=False)
    return plain(con)
