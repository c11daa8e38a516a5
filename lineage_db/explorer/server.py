"""Serves the explorer on loopback."""

from __future__ import annotations

import contextlib
import socketserver
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

import duckdb

from lineage_db.errors import LineageError
from lineage_db.explorer import routes
from lineage_db.explorer.snapshot import Snapshot

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


class PageServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, snapshot: Snapshot, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.snapshot = snapshot
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 60

    def do_GET(self) -> None:
        status, content_type, body = self._answer()
        # A browser hangs up on what it no longer needs.
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(body)

    def _answer(self) -> routes.Response:
        # Another site can point its own name at this address, but its name stays in the Host header.
        # Any port will do, since a tunnel may have changed it.
        host = self.headers.get("Host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in _LOOPBACK_NAMES:
            return routes.failure(403, f"open the explorer at {self.server.url}")
        path, _, query = self.path.partition("?")
        if path == "/":
            return routes.the_page()  # even while there is no snapshot, since the page says why
        try:
            # The page polls `about`, and starts afresh when that changes.
            with self.server.snapshot.connection(fresh=path == "/data/about") as con:
                return routes.respond(con, path, dict(parse_qsl(query)))
        except (LineageError, duckdb.Error, OSError) as error:
            return routes.failure(503, str(error))

    def log_message(self, format: str, *args: object) -> None:
        """The page's polling would fill the terminal."""
