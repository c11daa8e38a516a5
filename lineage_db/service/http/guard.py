"""What every request passes before it is routed: Host, Origin, the token, and the body's limit."""

from __future__ import annotations

import base64
import gzip
import hmac
import io
import ipaddress
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote, unquote_to_bytes

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lineage_db.service.events.files import MAX_BYTES
from lineage_db.service.http.responses import failure

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_TOO_LARGE = f"the body is larger than {MAX_BYTES} bytes"
#: A client reads no answer until it has sent its body, so this much of a refused one is taken and dropped.
_DRAINED = 4 * MAX_BYTES
#: Deflate packs no more than 1,032 to 1, so a body this small needs no buffer of the full size.
_SMALL = MAX_BYTES // 1100
_Headers = dict[bytes, bytes]


@dataclass(frozen=True)
class AccessPolicy:
    token: str | None = None
    #: In lower case, beside those of loopback.
    host_names: Collection[str] = ()


class Guard:
    def __init__(self, app: ASGIApp, policy: AccessPolicy) -> None:
        self._app = app
        self._token = policy.token.encode() if policy.token else None
        self._names = {*_LOOPBACK_NAMES, *policy.host_names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = dict(scope["headers"])
        try:
            self._check_site(headers)
            self._check_token(headers, scope["path"])
            body = await _read_body(headers, receive)
        except HTTPException as error:
            await failure(error.status_code, error.detail, error.headers)(scope, receive, send)
            return
        if body is None:
            return
        waiting: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        if b"%" in (raw := scope.get("raw_path") or b""):
            # A name may hold slashes, so the path is split before it is decoded. Routes decode each part.
            scope["path"] = "/".join(quote(unquote_to_bytes(part), safe="") for part in raw.split(b"/"))
        await self._app(scope, replay, send)

    def _check_site(self, headers: _Headers) -> None:
        """Another site can point its own name at our address, but that name stays in these headers."""
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name, _, port = host.rpartition(":")
        name = name if port.isdigit() else host
        if name not in self._names and not (self._token and _is_address(name)):
            raise HTTPException(403, "the Host header is not a name of this server: see --allow-host")
        origin = headers.get(b"origin")
        if origin is not None and origin.decode("latin-1").lower().partition("://")[2] != host:
            raise HTTPException(403, "requests from pages of another origin are refused")

    def _check_token(self, headers: _Headers, path: str) -> None:
        if self._token is None:
            return
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"basic":  # a browser asks for a password, and sends it like this
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except ValueError:
                given = b""
        if scheme.lower() not in (b"bearer", b"basic") or not hmac.compare_digest(given.strip(), self._token):
            challenge = "Bearer" if path.startswith("/api/") else 'Basic realm="lineage_db"'
            raise HTTPException(401, "the token is missing or wrong", {"WWW-Authenticate": challenge})


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True


async def _read_body(headers: _Headers, receive: Receive) -> bytes | None:
    """Decompressed. None if the client has gone."""
    encoding = headers.get(b"content-encoding", b"identity").lower()
    if encoding not in (b"identity", b"gzip", b"x-gzip"):
        raise HTTPException(415, "Content-Encoding must be gzip or identity")
    declared = headers.get(b"content-length", b"")
    if declared.isdigit() and int(declared) > (MAX_BYTES if b"expect" in headers else _DRAINED):
        raise HTTPException(413, _TOO_LARGE)
    pieces, size, has_more = [], 0, True
    while has_more and size <= _DRAINED:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        size, has_more = size + len(message.get("body", b"")), message.get("more_body", False)
        if size <= MAX_BYTES:
            pieces.append(message.get("body", b""))
    if size > MAX_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    return b"".join(pieces) if encoding == b"identity" else _inflate(b"".join(pieces))


def _inflate(data: bytes) -> bytes:
    """Never more than the limit, however small `data` is."""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            body = file.read(MAX_BYTES + 1) if len(data) > _SMALL else file.read()
    except (EOFError, OSError, zlib.error) as error:
        raise HTTPException(400, f"the body is not valid gzip: {error}") from None
    if len(body) > MAX_BYTES:
        raise HTTPException(413, f"{_TOO_LARGE} when decompressed")
    return body
