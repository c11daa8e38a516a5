"""Runs the application on a socket."""

from __future__ import annotations

import gc
import ipaddress
import signal
import socket
import sys

import uvicorn
from starlette.types import ASGIApp

from lineage_db.errors import LineageError


def listen(host: str, port: int, *, has_token: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, _, _, _, address = min(found, key=lambda info: info[0] != socket.AF_INET)
        if not has_token and not ipaddress.ip_address(address[0]).is_loopback:
            raise LineageError(f"to listen on {host}, set LINEAGE_DB_TOKEN or pass --token-file")
        listener = socket.create_server((str(address[0]), port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise LineageError(f"cannot listen on {host} port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Until SIGINT or SIGTERM."""
    # uvicorn raises the signal again when it has stopped, and the database is yet to be closed then.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    # Waiting events are many small objects without cycles, which the collector would go over again and again.
    gc.freeze()
    gc.set_threshold(100_000)
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=30,
    )
    uvicorn.Server(config).run([listener])
