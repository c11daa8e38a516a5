"""A `requests` adapter whose request another thread can end, so that closing never waits for a timeout."""

from __future__ import annotations

import socket
import threading
from contextlib import suppress
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, PoolManager
from urllib3.connection import HTTPConnection


class AbortableAdapter(HTTPAdapter):
    """For one request at a time. It does not retry: the pause between tries could not be cut short."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._is_aborted = False
        #: A duplicate of the latest socket, since TLS takes over the original.
        self._handle: socket.socket | None = None
        super().__init__()
        self._adopt(self.poolmanager)

    def abort(self) -> None:
        """Fail the request that is under way, and all later ones."""
        with self._lock, suppress(OSError):
            self._is_aborted = True
            if self._handle:
                self._handle.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        super().close()
        self._hold(None)

    def proxy_manager_for(self, proxy: str, **proxy_kwargs: Any) -> Any:
        is_new = proxy not in self.proxy_manager
        manager = super().proxy_manager_for(proxy, **proxy_kwargs)
        if is_new and not proxy.lower().startswith("socks"):
            self._adopt(manager)
        return manager

    def _adopt(self, manager: PoolManager) -> None:
        def abortable(pool: type[HTTPConnectionPool]) -> type:
            # urllib3 shows a socket only once it is connected, too late for a host that never answers.
            hook = {"_new_conn": lambda connection: self._connect(connection)}
            return type(
                pool.__name__, (pool,), {"ConnectionCls": type("Connection", (pool.ConnectionCls,), hook)}
            )

        pools: dict[str, Any] = manager.pool_classes_by_scheme
        manager.pool_classes_by_scheme = {scheme: abortable(pool) for scheme, pool in pools.items()}

    def _connect(self, connection: HTTPConnection) -> socket.socket:
        failure = OSError("the host has no address")
        host = connection.host.strip("[]")
        for family, kind, protocol, _, address in socket.getaddrinfo(
            host, connection.port, type=socket.SOCK_STREAM
        ):
            try:
                return self._open(socket.socket(family, kind, protocol), address, connection)
            except OSError as error:
                failure = error
        raise failure

    def _open(self, sock: socket.socket, address: Any, connection: HTTPConnection) -> socket.socket:
        try:
            for option in connection.socket_options or ():
                sock.setsockopt(*option)
            self._hold(sock.dup())
            sock.settimeout(connection.timeout if isinstance(connection.timeout, int | float) else None)
            if self._is_aborted:
                raise ConnectionAbortedError("the database is closing")
            sock.connect(address)
        except OSError:
            sock.close()
            raise
        return sock

    def _hold(self, handle: socket.socket | None) -> None:
        with self._lock:
            if self._handle:
                self._handle.close()
            self._handle = handle
