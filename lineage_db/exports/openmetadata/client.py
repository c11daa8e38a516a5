"""The calls of OpenMetadata's HTTP API that lineage needs."""

from __future__ import annotations

import json
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from lineage_db.errors import LineageError
from lineage_db.exports.openmetadata.edges import Table
from lineage_db.exports.openmetadata.names import Rejected, decoded
from lineage_db.text.decoding import decode
from lineage_db.text.names import fold
from lineage_db.text.redact import scrub_text

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30.0
_TRANSIENT = (408, 429, 500, 502, 503, 504)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the token to a host that it was not meant for."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def read_token(path: str | None) -> str | None:
    if path is None:
        given = (
            os.environ.get(name, "").strip() for name in ("OPENMETADATA_TOKEN", "OPENMETADATA_BOT_TOKEN")
        )
        return next(filter(None, given), None)
    with suppress(UnicodeDecodeError):
        if token := decode(Path(path).read_bytes()).strip():
            return token
    raise LineageError(f"{path} holds no token")


class ServerEdge(NamedTuple):
    source_id: str
    target_id: str
    source_fqn: str
    target_fqn: str
    description: str


class _NotFound(Rejected):
    pass


class Client:
    """Raises `Rejected` for what concerns one table or pair, and `LineageError` when nothing can work."""

    def __init__(self, url: str, token: str | None, *, timeout: float | None, retries: int) -> None:
        if not _is_server(url):
            raise LineageError("--url must be like https://host:8585, with no password, query or space")
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise LineageError("the token must be one line of printable ASCII, without spaces")
        self._base = re.sub(r"(/api(/v1)?)?/*$", "", url, count=1) + "/api/v1"
        self._token, self._timeout, self._retries = token, timeout, retries
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._tables: dict[str, Table | Rejected] = {}
        self._stored = 0

    def find(self, fqn: str) -> Table:
        if fqn not in self._tables:
            try:
                reply = self._call("GET", f"/tables/name/{quote(fqn, safe='')}?fields=columns")
                self._tables[fqn] = self._table(fqn, reply)
            except Rejected as error:
                self._tables[fqn] = error
        if isinstance(found := self._tables[fqn], Rejected):
            raise found
        return found

    def store(self, body: dict[str, Any]) -> None:
        self._call("PUT", "/lineage", json.dumps(body).encode())
        self._stored += 1

    def entity(self, collection: str, fqn: str) -> dict[str, Any] | None:
        try:
            reply = self._call("GET", f"/{collection}/name/{quote(fqn, safe='')}")
        except _NotFound:
            return None
        with self._reading():
            return dict(json.loads(reply))

    def put(self, collection: str, body: dict[str, Any]) -> None:
        self._call("PUT", f"/{collection}", json.dumps(body).encode())

    def edges_at(self, table: Table) -> list[ServerEdge]:
        """The edges into and out of a table, whose other end is a table too."""
        reply = self._call("GET", f"/lineage/table/{quote(table.id)}?upstreamDepth=1&downstreamDepth=1")
        with self._reading():
            found = json.loads(reply)
            nodes = (found["entity"], *(found.get("nodes") or ()))
            names = {node["id"]: node.get("fullyQualifiedName") for node in nodes if node["type"] == "table"}
            return [
                ServerEdge(*ends, names[ends[0]], names[ends[1]], _description(edge))
                for edge in (*(found.get("upstreamEdges") or ()), *(found.get("downstreamEdges") or ()))
                for ends in [(edge["fromEntity"], edge["toEntity"])]
                if all(map(names.get, ends))
            ]

    def remove(self, edge: ServerEdge) -> None:
        with suppress(_NotFound):
            self._call("DELETE", f"/lineage/table/{quote(edge.source_id)}/table/{quote(edge.target_id)}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._fatal("does not answer as OpenMetadata does") from error

    def _table(self, fqn: str, reply: bytes) -> Table:
        with self._reading():
            found = json.loads(reply)
            table = Table(str(found["id"]), found.get("fullyQualifiedName") or fqn)
            columns = {
                fold(decoded(each["name"])): str(each.get("fullyQualifiedName") or table.column(each["name"]))
                for each in found.get("columns") or ()
            }
        return Table(table.id, table.fqn, columns or None)

    def _call(self, method: str, path: str, data: bytes | None = None) -> bytes:
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        request = urllib.request.Request(self._base + path, data, headers, method=method)
        attempt = 0
        while True:
            pause, is_last = FIRST_PAUSE * 2 ** min(attempt, 10), attempt == self._retries
            try:
                with self._opener.open(request, timeout=self._timeout) as response:
                    return bytes(response.read())
            except urllib.error.HTTPError as error:
                with error:
                    if is_last or error.code not in _TRANSIENT:
                        raise self._failure(error) from None
                if (asked := error.headers.get("Retry-After", "")).isdecimal():
                    pause = int(asked)
            except (OSError, HTTPException) as error:
                if is_last:
                    raise self._fatal(f"cannot be reached: {getattr(error, 'reason', error)}") from error
            time.sleep(min(pause, LONGEST_PAUSE))
            attempt += 1

    def _failure(self, error: urllib.error.HTTPError) -> LineageError:
        if error.code == 401:
            advice = "refuses the token" if self._token else "needs a token"
            return self._fatal(f"{advice}: pass --token-file, or set OPENMETADATA_TOKEN")
        if error.code < 400:
            return self._fatal("redirects: pass its final address as --url")
        if error.code in _TRANSIENT and error.code != 500:
            return self._fatal(f"is not available (HTTP {error.code})")
        try:
            message = str(json.loads(error.read())["message"])
        except (ValueError, LookupError, TypeError, OSError, HTTPException):
            message = error.reason
        message = scrub_text(message, [self._token] if self._token else ())
        kind = _NotFound if error.code == 404 else Rejected
        return kind(f"HTTP {error.code}: {' '.join(message.split())[:300]}")

    def _fatal(self, what: str) -> LineageError:
        done = f" ({self._stored} pairs were stored; running this again is safe)" if self._stored else ""
        return LineageError(f"{self._base} {what}{done}")


def _description(edge: dict[str, Any]) -> str:
    return str((edge.get("lineageDetails") or {}).get("description") or edge.get("description") or "")


def _is_server(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    is_plain = url.isascii() and not re.search(r"[@?#\x00-\x20]", url)
    return parts.scheme in ("http", "https") and has_host and is_plain
