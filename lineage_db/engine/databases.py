"""The databases attached to one DuckDB instance, and the search path that leads to them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from lineage_db.engine import compat
from lineage_db.text.isolation import isolate
from lineage_db.text.names import fold, split_name
from lineage_db.text.redact import without_credentials

_SETTING = re.compile(r"(\w+)\s*=\s*('(?:[^'\\]|\\.)*'|[^\s;]*)")
_PATH_ENTRY = re.compile(r'(?:"(?:[^"]|"")*"|[^,"])+')
_DEFAULT_PORTS = {"postgres": "5432", "mysql": "3306"}

SearchPath = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Database:
    alias: str
    type: str
    #: An absolute path, or an address without credentials. None in memory.
    location: str | None
    read_only: bool = False
    encrypted: bool = False

    @classmethod
    def from_row(cls, row: compat.Row) -> Database:
        alias, type_, path, read_only, encrypted = row
        return cls(alias, type_, _location(type_, path), read_only, bool(encrypted))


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


def _location(type_: str, path: str | None) -> str | None:
    if not path or path.startswith(":memory:"):
        return None
    if type_ in _DEFAULT_PORTS:
        return _server_address(type_, path)
    kind, _, rest = path.partition(":")
    if fold(kind) in _DEFAULT_PORTS and not rest.startswith("//"):
        return _server_address(fold(kind), rest)  # a DuckLake whose metadata lives on a server
    if "://" in path:
        return without_credentials(path)
    return os.path.abspath(path.removeprefix("sqlite:").removeprefix("duckdb:"))


def _server_address(scheme: str, text: str) -> str:
    """`scheme://host:port/database`, from either form of connection string."""
    if "://" in text:
        server, _, database = without_credentials(text).partition("://")[2].partition("/")
        host, _, port = server.rpartition(":") if re.search(r":\d+$", server) else (server, "", "")
    else:
        settings = {fold(key): value.strip("'") for key, value in _SETTING.findall(text)}
        host, port = settings.get("host", ""), settings.get("port", "")
        database = settings.get("dbname") or settings.get("database") or settings.get("db") or ""
    return f"{scheme}://{host or 'localhost'}:{port or _DEFAULT_PORTS[scheme]}/{database}"
