"""The connection to PostgreSQL. It lives on a thread of its own, which never enters DuckDB.

So a caller can give up on a server that has stopped answering, which psycopg cannot, and lets go of the
recorder's lock for as long as it waits.
"""

from __future__ import annotations

import importlib
import queue
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from lineage_db.errors import LineageError
from lineage_db.recording.postgres.address import MALFORMED, Address

if TYPE_CHECKING:
    import psycopg

Postgres: TypeAlias = "psycopg.Connection[tuple[Any, ...]]"
T = TypeVar("T")


class ServerError(LineageError):
    """Its message is free of the password."""

    #: The connection had been in use, and a new one may do better.
    was_stale = False


@dataclass
class _Request:
    work: Callable[[Postgres], Any]
    result: Any = None
    error: Exception | None = None
    is_over: bool = False


class PostgresConnection:
    def __init__(
        self, address: Address, waiting: threading.Condition, greet: Callable[[Postgres], None]
    ) -> None:
        """`greet` runs on each new connection."""
        self._address = address
        self._waiting = waiting
        self._greet = greet
        self._connection: Postgres | None = None
        self._socket: socket.socket | None = None
        # A request, or whether to go on after hanging up.
        self._inbox: queue.SimpleQueue[_Request | bool] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._serve, name="lineage_db postgres", daemon=True)
        self.thread.start()

    def ask(self, work: Callable[[Postgres], T], seconds: int | None = None) -> T:
        """Run `work` on the connection. After any failure the connection, and its transaction, are gone."""
        request, seconds = _Request(work), seconds or self._address.timeout
        with self._waiting:
            _require_psycopg()  # on this thread, so that the import is not taken for a slow server
            self._inbox.put(request)
            try:
                if not self._waiting.wait_for(lambda: request.is_over, seconds):
                    raise ServerError(f"{self._address.name} did not answer within {seconds} s")
            except BaseException:
                request.is_over = True
                self.hang_up()
                raise
        if request.error:
            raise request.error
        return cast(T, request.result)

    def hang_up(self) -> None:
        """Also ends a call that is stuck."""
        if wire := self._socket:
            with suppress(OSError):
                wire.shutdown(socket.SHUT_RDWR)
        self._inbox.put(True)

    def close(self) -> None:
        self._inbox.put(False)
        if self.thread is not threading.current_thread():
            self.thread.join(0.1)  # it may be stuck in connecting, which ends by itself

    def _serve(self) -> None:
        while True:
            is_idle = self._connection is None or not self._connection.info.transaction_status
            try:
                request = self._inbox.get(timeout=None if is_idle else self._address.timeout / 2)
            except queue.Empty:
                # The server takes its lock away from a writer that falls silent.
                self._answer(_Request(lambda connection: connection.execute("SELECT 1")), heartbeat=True)
                continue
            if isinstance(request, bool):
                self._disconnect()
                if not request:
                    return
            elif not request.is_over:
                self._answer(request)
                with self._waiting:
                    request.is_over = True
                    self._waiting.notify_all()

    def _answer(self, request: _Request, *, heartbeat: bool = False) -> None:
        was_open = self._connection is not None
        try:
            request.result = request.work(self._connection or self._connect())
        except Exception as error:
            # A connection that broke between requests stays, so that the next one fails instead of
            # going on outside its transaction.
            if not heartbeat:
                self._disconnect()
            request.error = error if isinstance(error, LineageError) else self._explain(error, was_open)

    def _explain(self, error: Exception, was_open: bool) -> ServerError:
        reason = self._address.without_password(" ".join(str(error).partition("\n")[0].split()))
        explained = ServerError(f"{self._address.name}: {reason}")
        explained.was_stale = was_open
        return explained

    def _connect(self) -> Postgres:
        import psycopg

        if self._address.is_malformed:
            raise ServerError(MALFORMED)
        try:
            given = psycopg.conninfo.conninfo_to_dict(self._address.url)
        except psycopg.Error:
            raise ServerError(MALFORMED) from None  # libpq's message quotes the URL
        defaults = {"connect_timeout": str(self._address.timeout), "fallback_application_name": "lineage_db"}
        settings = psycopg.conninfo.make_conninfo("", **{**defaults, **given, "client_encoding": "UTF8"})
        # Nothing is prepared or set for the session, so a pooler may stand in between.
        self._connection = connection = psycopg.connect(settings, autocommit=True, prepare_threshold=None)
        self._socket = socket.socket(fileno=socket.dup(connection.fileno()))
        self._greet(connection)
        return connection

    def _disconnect(self) -> None:
        for handle in (self._connection, self._socket):
            if handle:
                handle.close()
        self._connection = self._socket = None


def _require_psycopg() -> None:
    try:
        importlib.import_module("psycopg")
    except ImportError:
        raise ServerError("a shared history needs psycopg: pip install 'lineage-db[postgres]'") from None
