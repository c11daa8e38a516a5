"""The databases attached to one DuckDB instance, and the search path that leads to them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from lineage_db.engine import compat
from lineage_db.text.isolation import isolate
from lineage_db.text.names import fold, split_name
from lineage_db.text.redact import without_credentials

_PATH_ENTRY = re.compile(r'(?:"(?:[^"]|"")*"|[^,"])+')
_SERVERS = ("postgres", "mysql")

SearchPath = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Database:
    alias: str
    type: str
    #: An absolute path, or an address without credentials. None in memory.
    location: str | None
    read_only: bool = False
    encrypted: bool = False
    #: Where `alias.table` is looked for.
    default_schema: str = "main"


TEMP = Database("temp", "duckdb", None)
SYSTEM = Database("system", "system", None)


def search_path(con: compat.Connection) -> SearchPath:
    """The (catalog, schema) entries that the user set, then the current database's main schema."""
    expression = "length(current_database()) || ' ' || current_database() || current_setting('search_path')"
    text = compat.evaluate(con, isolate(expression))
    length, _, rest = text.partition(" ")
    current, setting = rest[: int(length)], rest[int(length) :]
    entries = [split_name(entry) for entry in _PATH_ENTRY.findall(setting)]
    return (*(entry if len(entry) > 1 else (current, *entry) for entry in entries), (current, "main"))


def read_database(row: compat.Row, query: Callable[[str], list[compat.Row]]) -> Database:
    """From a row of `sql/databases.sql`. `query` is asked for what a server's address also depends on."""
    alias, type_, path, read_only, encrypted, oid = row
    location, schema = None, "main"
    if type_ in _SERVERS:
        from lineage_db.engine import servers

        location, schema = servers.attached(type_, path or "", oid, query)
    elif type_ == "motherduck":
        from lineage_db.text.datasets import motherduck_location

        location = motherduck_location(path or "").removesuffix("md:") or motherduck_location(alias)
    elif path and not path.startswith(":memory:"):
        location = _location(path)
    return Database(alias, type_, location, read_only, bool(encrypted), schema)


def _location(path: str) -> str:
    kind, _, rest = path.partition(":")
    if fold(kind) in _SERVERS and not rest.startswith("//"):
        from lineage_db.engine import servers

        return servers.locate(fold(kind), rest, "")  # a DuckLake whose metadata lives on a server
    if "://" in path:
        return without_credentials(path)
    if kind in ("md", "motherduck"):
        path = path.partition("?")[0]
    return os.path.abspath(path.removeprefix("sqlite:").removeprefix("duckdb:"))
