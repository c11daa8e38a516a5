"""The public `connect`. It imports the wrapper only when the connection needs it."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Unpack, cast

from lineage_db.connection import standby
from lineage_db.engine import compat

if TYPE_CHECKING:
    from lineage_db.api import Connection
    from lineage_db.options import Options

#: The environment variables that name an option or a job begin with these.
_SETTINGS = ("LINEAGE_DB_", "OPENLINEAGE_", "AIRFLOW_CTX_")


def connect(
    database: str | os.PathLike[str] = ":memory:",
    read_only: bool = False,
    config: dict[str, Any] | None = None,
    **options: Unpack[Options],
) -> Connection:
    """Open a database as `duckdb.connect` does, and record its lineage. `Options` has our own arguments."""
    if not standby.is_possible() or options or _has_settings() or not _was_closed_cleanly(database):
        from lineage_db import api

        return api.connect(database, read_only, config, **options)
    con = compat.connect(database, read_only, config or {})
    standby.stand_by(con, _wrap_late)
    return cast("Connection", con)


def _has_settings() -> bool:
    return any(name.startswith(_SETTINGS) for name in os.environ)


def _was_closed_cleanly(database: object) -> bool:
    """Whether it is a file with no journal beside it to replay."""
    if not isinstance(database, str | os.PathLike) or not os.path.isfile(database):
        return False
    return not os.path.exists(f"{os.path.realpath(database)}.lineage")


def _wrap_late(con: compat.Connection) -> None:
    from lineage_db import api

    api.wrap_late(con)
