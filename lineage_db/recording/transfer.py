"""Lets IMPORT DATABASE and COPY FROM DATABASE succeed when both sides have a history.

Both fail on an object that exists. So the receiving history steps aside for the statement, and is then
merged with the one that came in. This runs on the user's connection, to be part of their transaction.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import duckdb

from lineage_db import own_objects
from lineage_db.engine import compat
from lineage_db.errors import warn
from lineage_db.history import schema, tables
from lineage_db.recording.location import definitions, schema_objects, stored_tables
from lineage_db.text.names import quote


@contextmanager
def history_moved_aside(
    con: compat.Connection, alias: str, *, in_transaction: bool, rows_only: bool
) -> Iterator[None]:
    """`rows_only` is for `COPY FROM DATABASE ... (DATA)`, which needs our tables to be there.

    The history that it copies is dropped: it is about other tables than the ones that get the rows.
    """
    moved: list[str] = []
    try:
        own = stored_tables(con, alias)
        if "lineage_meta" in own:
            statements = list(schema.move_aside(alias, own, own_objects.macro_names()))
            if rows_only:
                statements += schema.create_tables(alias)
            elif all(own_objects.is_own(tables.SCHEMA, name) for name in schema_objects(con, alias)):
                statements.append(schema.drop_schema(alias))
            _run(con, statements, in_transaction)
            moved = own
    except duckdb.Error as error:
        warn("the history could not be moved out of the way of an import", error)
    try:
        yield
    finally:
        if moved and not (in_transaction and compat.is_aborted(con)):
            try:
                installed = schema.install(alias, definitions(), own_objects.macro_names())
                copied = [f"DELETE FROM {quote(alias, tables.SCHEMA, table)}" for table in moved if rows_only]
                _run(con, [*copied, *schema.move_back(alias, moved), *installed], in_transaction)
            except duckdb.Error as error:
                warn(f"the history is still in schema {schema.ASIDE}; the next connection restores it", error)


def _run(con: compat.Connection, statements: Iterable[str], in_transaction: bool) -> None:
    try:
        for statement in statements if in_transaction else ("BEGIN", *statements, "COMMIT"):
            compat.perform(con, statement)
    except BaseException:
        if not in_transaction:
            with suppress(duckdb.Error):
                compat.perform(con, "ROLLBACK")
        raise
