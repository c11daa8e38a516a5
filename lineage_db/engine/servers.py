"""The address of an attached PostgreSQL or MySQL database, worked out as its client library does."""

from __future__ import annotations

import configparser
import getpass
import os
import re
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import parse_qsl, unquote

import duckdb

from lineage_db.engine.compat import Row
from lineage_db.text.datasets import UNKNOWN_HOST, server_location, split_host
from lineage_db.text.files import render
from lineage_db.text.names import literal
from lineage_db.text.redact.urls import without_logins

Settings = dict[str, str]

_SETTING = re.compile(r"""(\w+)\s*=\s*('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s;]*)""")
_SAME_SETTING = {"dbname": "database", "db": "database"}
_VARIABLES = {
    "postgres": {
        "host": "PGHOST",
        "hostaddr": "PGHOSTADDR",
        "port": "PGPORT",
        "database": "PGDATABASE",
        "user": "PGUSER",
        "service": "PGSERVICE",
    },
    "mysql": {"host": "MYSQL_HOST", "port": "MYSQL_TCP_PORT", "database": "MYSQL_DATABASE"},
}


def attached(kind: str, path: str, oid: int, query: Callable[[str], list[Row]]) -> tuple[str, str]:
    """The location and the default schema of an attached database."""
    name = schema = secret = None
    with suppress(duckdb.Error, ValueError):
        [(name, schema)] = query(render("engine/sql/attach_options", oid=oid))
        secrets: dict[str, str] = dict(query(render("engine/sql/server_secrets", kind=literal(kind))))
        secret = secrets.get(name.lower()) if name else secrets.get(f"__default_{kind}", "")
    location = locate(kind, path, secret)
    return location, schema or default_schema(location)


def locate(kind: str, connection: str, secret: str | None) -> str:
    """`kind://host:port/database`, from ATTACH's string and the `secret_string` of its secret.

    A secret of None cannot be read. Where the address cannot be learned, the host is a new one each time,
    for joining two different databases would be false lineage.
    """
    given = _settings(secret or "", is_secret=True) | _settings(connection)
    settings = {key: value for key, name in _VARIABLES[kind].items() if (value := os.environ.get(name))}
    service = _service((settings | given).get("service"))
    is_hidden = secret is None or service is None or "uri" in given  # DuckDB does not show a secret's URI
    if is_hidden and not {"host", "port", "database"} <= _settings(connection).keys():
        return server_location(kind, UNKNOWN_HOST + uuid.uuid4().hex[:8], "", given.get("database", ""))
    settings |= (service or {}) | given
    host, port = settings.get("host") or settings.get("hostaddr", ""), settings.get("port", "")
    database = settings.get("database", "")
    if kind == "postgres" and not database:
        with suppress(OSError, KeyError):
            database = settings.get("user") or getpass.getuser()
    # Several hosts are replicas of one database.
    return server_location(kind, host.partition(",")[0], port.partition(",")[0], database)


def written_location(kind: str, connection: str) -> str | None:
    """The location, if the connection string alone tells it. A scan knows no secret and no environment."""
    given = _settings(connection)
    if "host" not in given or (kind == "postgres" and "database" not in given):
        return None
    host, port = (given.get(key, "").partition(",")[0] for key in ("host", "port"))
    return server_location(kind, host, port, given.get("database", ""))


def default_schema(location: str) -> str:
    return "public" if location.startswith("postgres") else location.split("/", 3)[3] or "main"


def _settings(text: str, *, is_secret: bool = False) -> Settings:
    if is_secret:
        pairs = [(key, value) for key, _, value in (part.partition("=") for part in text.split(";"))]
    elif re.match(r"[\w+]+://", text):
        address, _, query = without_logins(text).partition("://")[2].partition("?")
        server, _, database = address.partition("/")
        host, port = split_host(server.partition(",")[0])
        user = re.match(r"[\w+]+://([^:@/]*)(?::.*)?@", text)
        parts = {"user": user[1] if user else "", "host": host, "port": port, "database": database}
        pairs = [*((key, unquote(value)) for key, value in parts.items()), *parse_qsl(query)]
    else:
        pairs = [(key, value.strip("'\"")) for key, value in _SETTING.findall(text)]
    return _named(dict(pairs))


def _named(settings: Mapping[str, str]) -> Settings:
    return {_SAME_SETTING.get(key.lower(), key.lower()): value for key, value in settings.items() if value}


def _service(name: str | None) -> Settings | None:
    """A section of PostgreSQL's service file. None if it is in a file that we do not find."""
    if name is None:
        return {}
    own = os.environ.get("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf")
    for path in (
        own,
        os.path.join(os.environ.get("PGSYSCONFDIR", "/etc/postgresql-common"), "pg_service.conf"),
    ):
        file = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error, UnicodeError):
            file.read(path, encoding="utf-8")
        if file.has_section(name):
            return _named(file[name])
    return None
