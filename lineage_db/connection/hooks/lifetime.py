"""Opening cursors, and closing."""

from __future__ import annotations

from typing import Any

from lineage_db.connection.client_session import ClientSession
from lineage_db.connection.hooks.registry import Method, adopt, hook, release
from lineage_db.connection.session import shielded
from lineage_db.engine.compat import Connection


@hook("cursor", "duplicate")
def _cursor(plain: Method, session: ClientSession, con: Connection) -> Any:
    cursor = plain(con)
    with shielded("follow a cursor"):
        adopt(cursor, ClientSession(session.family, session))
    return cursor


@hook("close", "__exit__")
def _close(plain: Method, session: ClientSession, con: Connection, *exception: Any) -> Any:
    release(con)
    if session.is_root:
        with shielded("close the history"):
            session.family.close()
    return plain(con, *exception)
