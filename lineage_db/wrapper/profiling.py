"""The methods that switch the profiler on, and read it."""

from __future__ import annotations

from typing import Any

from lineage_db.capture.session import Session
from lineage_db.engine.compat import Connection
from lineage_db.wrapper.registry import Method, hook


@hook("enable_profiling")
def _enable(plain: Method, session: Session, con: Connection) -> Any:
    from lineage_db.capture.profiles import ProfileKeeper

    session.profiles = ProfileKeeper()
    return plain(con)


@hook("get_profiling_information")
def _read(plain: Method, session: Session, con: Connection, format: Any = "json") -> Any:
    current = plain(con, format)
    return (session.profiles and session.profiles.saved(con, format)) or current
