"""Lets IMPORT DATABASE and COPY FROM DATABASE succeed when both sides have a history.

Both fail on an object that exists. So the receiving history steps aside for the statement, and is then
merged with the one that came in. This runs on the user's connection, to be part of their transaction.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import duckdb

from lineage_db import functions
from lineage_db.engine import compat
from lineage_db.errors import warn
from lineage_db.history import schema, tables
from lineage_db.recording.site import definitions, stored_tables
from lineage_db.text.names import quote


@contextmanager
def making_room(
    con: compat.Connection, alias: str, *, in_transaction: bool, rows_only: bool
) -> Iterator[None]:
    """`rows_only` is for `COPY FROM DATABASE ... (DATA)`, which needs our tables to be there.

    The history that it copies is dropped: it is about other tables than the ones that get the rows.
    """
    moved: list[str] = []
    try:
        own = stored_tables(con, alias)[tables.SCHEMA]
        if own:
            blank = schema.create_tables(alias) if rows_only else ()
            _run(con, [*schema.move_aside(alias, own, functions.macro_names()), *blank], in_transaction)
            moved = own
    except duckdb.Error as error:
        warn("the history could not be moved out of the way of an import", error)
    try:
        yield
    finally:
        if moved and not (in_transaction and compat.is_aborted(con)):
            try:
                installed = schema.install(alias, definitions(), functions.macro_names())
                copied = [f"DELETE FROM {quote(alias, tables.SCHEMA, table)}" for table in moved if rows_only]
                _run(con, [*copied, *schema.move_back(alias, moved), *installed], in_transaction)
            except duckdb.Error as error:
                warn(f"the history is still in schema {schema.ASIDE}; the next connection restores it", error)


def _run(con: compat.Connection, statements: Iterable[str], in_transaction: bool) -> None:
    try:
        for statement in statements if in_transaction else ("BEGIN", *statements, "COMMIT"):
            compat.perform(con, statement)
    except duckdb.Error:
        if not in_transaction:
            with suppress(duckdb.Error):
                compat.perform(con, "ROLLBACK")
        raise
