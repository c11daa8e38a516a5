"""Opening cursors, interrupting, and closing."""

from __future__ import annotations

from functools import partial
from typing import Any

from lineage_db.capture.session import Session
from lineage_db.engine.compat import Connection
from lineage_db.errors import log_errors
from lineage_db.wrapper.registry import Method, adopt, hook, release


@hook("cursor", "duplicate")
def _cursor(plain: Method, session: Session, con: Connection) -> Any:
    cursor = plain(con)
    with log_errors("follow a cursor"):
        adopt(cursor, Session(session.group, session))
    return cursor


@hook("interrupt")
def _interrupt(plain: Method, session: Session, con: Connection) -> None:
    session.interrupts.request(partial(plain, con))


@hook("close", "__exit__")
def _close(plain: Method, session: Session, con: Connection, *exception: Any) -> Any:
    try:
        try:
            release(con)
        finally:
            if session.is_root:
                with log_errors("close the history"):
                    session.group.close()
    finally:
        result = plain(con, *exception)
    return result
