"""The server's URL, and the name of this machine. The URL holds a password, so it is never shown."""

from __future__ import annotations

import os
import re
import socket
from pathlib import Path
from urllib.parse import unquote

from lineage_db.errors import LineageError
from lineage_db.history.ids import derive
from lineage_db.text.redact import scrub_text

# As libpq reads it: the login ends at the first "@" before any "/".
_URL = re.compile(r"postgres(?:ql)?://(?:([^:@/]*)(?::([^@/]*))?@)?([^/?]*)/?([^?]*)\??(.*)", re.DOTALL)
_SERVERS = re.compile(r"(?:(?:\[[^\]@]*\]|[^:@,]*)(?::\d*)?(?:,|\Z))*")
#: The parameters that choose a database, and the variables that libpq falls back on.
_CHOOSERS = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "service": "PGSERVICE",
}
_DEFAULT_TIMEOUT = 10

MALFORMED = (
    "the history's URL is malformed: write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "with %40 for @, %2F for / and %25 for % in the password"
)


class Address:
    def __init__(self, url: str) -> None:
        match = _URL.fullmatch(url.strip())
        if match is None:
            raise LineageError(MALFORMED)
        user, password, servers, database, query = match.groups("")
        pairs = (pair.partition("=") for pair in query.split("&"))
        parameters = {unquote(name): unquote(value) for name, _, value in pairs}
        self.url = match[0]
        #: An unescaped character has pushed part of the password into a part that errors would quote.
        self.is_malformed = "@" in database or not _SERVERS.fullmatch(servers)
        self.name = "the history's server" + ("" if self.is_malformed else f" ({servers}/{database})")
        timeout = parameters.get("connect_timeout") or os.environ.get("PGCONNECT_TIMEOUT", "")
        #: The seconds to wait for any one answer.
        self.timeout = (timeout.isdecimal() and int(timeout)) or _DEFAULT_TIMEOUT
        choices = {name: parameters.get(name) or os.environ.get(other) for name, other in _CHOOSERS.items()}
        database = database or choices["dbname"] or parameters.get("user") or user
        place = re.sub(r":5432\b", "", servers.lower())
        if place and not parameters.keys() & _CHOOSERS:
            choices = {"port": None if ":" in servers else choices["port"]}
        #: Equal for the URLs of one database, whoever logs in.
        self.key = "malformed" if self.is_malformed else derive(place, database, choices)
        self._secrets = {password, unquote(password), parameters.get("password", "")} - {""}

    def without_password(self, text: str) -> str:
        return scrub_text(text, self._secrets)


def this_host() -> str:
    name = os.environ.get("LINEAGE_DB_HOST", "").strip() or socket.gethostname() or "localhost"
    return re.sub(r"[^\w.-]", lambda character: f"%{ord(character[0]):02x}", name.lower())


def state_folder(address: Address) -> Path:
    """Where this machine keeps its journals and replicas for a server."""
    root = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(root, "lineage_db", address.key).absolute()
