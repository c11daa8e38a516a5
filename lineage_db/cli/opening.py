"""Opens the database that a command names."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click
import duckdb

from lineage_db.api import Connection, connect
from lineage_db.errors import LineageError

F = TypeVar("F", bound=Callable[..., Any])


def database_argument(command: F) -> F:
    """Gives a command the parameters `database` and `history`."""
    command = click.option(
        "--history",
        envvar="LINEAGE_DB_HISTORY",
        metavar="FILE_OR_URL",
        help="Where the lineage is kept, if not in DB: another DuckDB file, or a postgresql:// URL.",
    )(command)
    return click.argument("database", metavar="DB", type=click.Path(dir_okay=False))(command)


@contextmanager
def opened(
    database: str, history: str | None, *, write: bool = False, create: bool = False
) -> Iterator[Connection]:
    """Read-only unless `write`. No file is made unless `create`."""
    for path in () if create else (database, history):
        if path and path != ":memory:" and "://" not in path and not os.path.exists(path):
            raise LineageError(f"there is no file {path}")
    try:
        con = connect(database, read_only=not (write or create or database == ":memory:"), history=history)
    except duckdb.IOException as error:
        if "lock" not in str(error).lower():
            raise
        raise LineageError(f"another process has {database} open; try again when it is done") from error
    with con:
        yield con
