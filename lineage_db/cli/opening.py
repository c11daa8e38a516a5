"""Opens the database that a command names."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click
import duckdb

from lineage_db.api import Connection, connect
from lineage_db.cli.names import did_you_mean, known_names, suggestion
from lineage_db.errors import LineageError
from lineage_db.recording.location import file_of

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
    for path in () if create else (file_of(database), history):
        if path and path != ":memory:" and "://" not in path and not os.path.exists(path):
            folder = os.path.dirname(path)
            others = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
            raise LineageError(f"there is no file {path}{did_you_mean(os.path.basename(path), others)}")
    for path in (file_of(database), history):
        if path and _is_another_kind_of_file(path):
            raise LineageError(f"{path} is not a database file")
    try:
        con = connect(database, read_only=not (write or create or database == ":memory:"), history=history)
    except duckdb.IOException as error:
        if "lock" not in str(error).lower():
            raise
        raise LineageError(f"another process has {database} open; try again when it is done") from error
    with con:
        try:
            yield con
        except (LineageError, duckdb.InvalidInputException) as error:
            message = str(error).removeprefix("Invalid Input Error: ")
            raise LineageError(message + suggestion(con, message)) from error


def _is_another_kind_of_file(path: str) -> bool:
    """DuckDB would open a CSV or Parquet file as a database in memory, and all work on it would be lost."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        header = file.read(16)
    return header[8:12] != b"DUCK" and not header.startswith(b"SQLite format")


def complete_name(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """The `shell_complete` of an argument that names an object or a column of DB."""
    try:
        with opened(ctx.params.get("database") or "", ctx.params.get("history")) as con:
            names = known_names(con, typed)
    except (LineageError, duckdb.Error, OSError):
        return []
    return [name for name in names if name.lower().startswith(typed.lower()) and name.isprintable()]
