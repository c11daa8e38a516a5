"""The empty copy: a temporary database with the objects and the history of another, but none of its rows."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lineage_db.capture.access import session_of
from lineage_db.engine import compat
from lineage_db.history import schema
from lineage_db.history.store import Store
from lineage_db.recording import location
from lineage_db.text.files import render
from lineage_db.text.names import literal, quote

_ALIAS = "lineage_empty_copy"


@contextmanager
def empty_copy(
    con: compat.Connection, connect: Callable[..., compat.Connection]
) -> Iterator[compat.Connection]:
    """A connection to the empty copy of `con`'s database. `connect` is `lineage_db.connect`."""
    # The environment must not send the dry run's lineage anywhere.
    with _copy_file(con) as path, connect(path, history="", openlineage=False, record_reads=False) as copy:
        yield copy


@contextmanager
def _copy_file(con: compat.Connection) -> Iterator[str]:
    session = session_of(con)
    main = session.recorder.location.main
    with tempfile.TemporaryDirectory(prefix="lineage-db-") as folder, compat.cursor(con) as side:
        path = os.path.join(folder, f"{main.alias}.duckdb")
        original = Store(side, session.history_alias())
        compat.run(side, f"ATTACH {literal(path)} AS {_ALIAS} (TYPE duckdb, READ_WRITE)")
        try:
            compat.run(side, f"COPY FROM DATABASE {quote(main.alias)} TO {_ALIAS} (SCHEMA)")
            for statement in schema.uninstall(_ALIAS, original.settings().get("macros", "").split()):
                compat.run(side, statement)
            copy = location.copy_history(side, original, _ALIAS, None)
            copy.run(render("answers/sql/bring_home", schema=copy.schema), [main.location])
            # Else the missing rows would look like another tool's work.
            copy.run(f"UPDATE {copy.schema}.lineage_nodes SET stored_rows = NULL, row_count = NULL")
        finally:
            compat.run(side, f"DETACH {_ALIAS}")
        yield path
