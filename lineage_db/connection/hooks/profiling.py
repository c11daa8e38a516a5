"""The methods that switch the profiler on, and read it."""

from __future__ import annotations

from typing import Any

from lineage_db.connection.client_session import ClientSession
from lineage_db.connection.hooks.registry import Method, hook
from lineage_db.connection.profiles import ProfileKeeper
from lineage_db.engine.compat import Connection


@hook("enable_profiling")
def _enable(plain: Method, session: ClientSession, con: Connection) -> Any:
    session.profiles = ProfileKeeper()
    return plain(con)


@hook("get_profiling_information")
def _read(plain: Method, session: ClientSession, con: Connection, format: Any = "json") -> Any:
    current = plain(con, format)
    return (session.profiles and session.profiles.saved(con, format)) or current
