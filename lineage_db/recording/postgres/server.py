"""What we ask of PostgreSQL: its lock, the records changed since a version, and a commit."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from lineage_db.errors import HistoryFormatError
from lineage_db.history import clock, migration
from lineage_db.history.chunks import chunks
from lineage_db.history.records import Change
from lineage_db.history.store import BOUNDS, LogRow, log_row
from lineage_db.history.tables import FORMAT_VERSION
from lineage_db.recording import file_locks
from lineage_db.recording.postgres.address import Address
from lineage_db.recording.postgres.connection import Postgres, PostgresConnection, ServerError
from lineage_db.text.files import render

_DAY_US = 86_400_000_000
#: How long a replica can catch up, and how long a journal is known to have been delivered.
_CATCH_UP_US, _RECEIPT_US = 14 * _DAY_US, 365 * _DAY_US
#: Records in one round trip, so that each is quick.
_PAGE = 250
#: In timeouts: how long a silent writer keeps the lock, and how long another waits for it.
_SILENCE, _LOCK_WAITS = 3, 6
#: After a timeout, deliveries that nobody asked for wait only this long, for this long.
_PROBE_SECONDS, _WARY_SECONDS = 1, 300
#: Clocks that are closer than this are taken to agree.
_SAME_CLOCK_US = 100_000

T = TypeVar("T")


class Head(NamedTuple):
    """The state of the server, as one replica and one writer need to know it."""

    version: int
    #: Whether the replica's version is one from which it can catch up.
    knows_position: bool
    #: The writer's events up to this time are in the history.
    delivered_us: int


class Server:
    def __init__(self, address: Address, waiting: threading.Condition, silence: Path) -> None:
        """The file `silence` tells this machine's other processes when the server last failed to answer."""
        #: What to add to a time of this machine to get the server's.
        self.offset_us = 0
        self._address = address
        self._silence = silence
        self.connection = PostgresConnection(address, waiting, self._install)

    def is_ahead_of(self, position: int) -> bool:
        """Whether a replica at `position` lacks anything. It takes one round trip."""
        started = time.monotonic()
        try:
            return self._begin(partial(self._head, position, "")).version != position
        except ServerError:
            if time.monotonic() - started > _PROBE_SECONDS:
                with suppress(OSError):
                    self._silence.touch()
            raise

    def probe(self) -> None:
        """Fail soon if the server has lately been silent, so that not every close waits out the timeout."""
        try:
            age = time.time() - self._silence.stat().st_mtime
        except OSError:
            return
        if 0 <= age < _WARY_SECONDS:
            self._begin(partial(self._head, 0, ""), _PROBE_SECONDS)
        file_locks.remove(self._silence)

    @contextmanager
    def reading(self, position: int) -> Iterator[Head]:
        """A snapshot, which waits for no writer."""

        def begin(connection: Postgres) -> Head:
            connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return self._head(position, "", connection)

        with self._transaction():
            yield self._begin(begin)

    @contextmanager
    def writing(self, position: int, writer: str) -> Iterator[Head]:
        """Hold the one lock, until `commit` or the end of the block."""

        def begin(connection: Postgres) -> Head | None:
            return self._head(position, writer, connection) if self._lock(connection) else None

        with self._transaction():
            head = next(filter(None, (self._begin(begin) for _ in range(2 * _LOCK_WAITS))), None)
            if head is None:
                seconds = _LOCK_WAITS * self._address.timeout
                raise ServerError(f"{self._address.name} has been locked by other writers for {seconds} s")
            yield head

    def changes(self, position: int) -> Iterator[LogRow]:
        """The records written after a version, in no order. Call it once in a transaction."""
        self._run(_sql("changes", position=position))
        while True:
            page = self.connection.ask(
                lambda connection: connection.execute(f"FETCH {_PAGE} changes").fetchall()
            )
            yield from page
            if len(page) < _PAGE:
                return

    def commit(self, head: Head, changes: Iterator[Change], writer: str, delivered_us: int) -> int:
        """Write the changes together with the writer's receipt. Returns their version."""
        version = max(head.version + 1, clock.now_us() + self.offset_us)
        written: set[str] = set()
        for page in chunks((log_row(version, change) for change in changes), _PAGE):
            _, tables, keys, records = zip(*page, strict=True)
            texts = [record.encode("utf-8", "replace").decode() for record in records]
            self._run(_sql("upsert"), (version, list(tables), list(keys), texts, list(map(_age, page))))
            written.update(tables)
        for table in BOUNDS.keys() & written:
            self._run(_sql("trim"), {"table": table, "keep": BOUNDS[table][1]})
        receipt = {"version": version, "writer": writer, "delivered_us": delivered_us}
        horizons = {"horizon": version - _CATCH_UP_US, "writer_horizon": version - _RECEIPT_US}
        self._run(_sql("commit"), receipt | horizons)
        self._run("COMMIT")
        return version

    def _run(self, statement: str, parameters: Any = None) -> None:
        self.connection.ask(lambda connection: connection.execute(statement, parameters).close())

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            yield
            self.connection.ask(lambda connection: connection.rollback())  # no round trip after a commit
        except BaseException:
            self.connection.hang_up()
            raise

    def _begin(self, work: Callable[[Postgres], T], seconds: int | None = None) -> T:
        """The first request of a transaction may find that the server was restarted since the last."""
        try:
            return self.connection.ask(work, seconds)
        except ServerError as error:
            if not error.was_stale:
                raise
        return self.connection.ask(work, seconds)

    def _lock(self, connection: Postgres) -> bool:
        """It gives up well within the timeout, which tells a busy server from a dead one."""
        from psycopg.errors import LockNotAvailable

        timeout_ms = self._address.timeout * 1000
        try:
            connection.execute(_sql("lock", wait_ms=timeout_ms // 2, silence_ms=_SILENCE * timeout_ms))
        except LockNotAvailable:
            connection.rollback()
            return False
        return True

    def _head(self, position: int, writer: str, connection: Postgres) -> Head:
        asked_us = clock.now_us()
        [(format_version, *head, server_us)] = connection.execute(
            _sql("head"), {"position": position, "writer": writer}
        )
        answered_us = clock.now_us()
        if format_version > FORMAT_VERSION:
            raise HistoryFormatError(
                f"{self._address.name} has format {format_version}, and this release of lineage_db knows "
                f"formats up to {FORMAT_VERSION}: upgrade lineage-db"
            )
        # The offset moves only when it is clearly wrong, so that our events stay in order.
        if not asked_us - _SAME_CLOCK_US <= server_us - self.offset_us <= answered_us + _SAME_CLOCK_US:
            self.offset_us = server_us - (asked_us + answered_us) // 2
        return Head(*head)

    def _install(self, connection: Postgres) -> None:
        encoding = connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise ServerError(f"{self._address.name} has encoding {encoding}, and a history needs UTF8")
        while connection.execute("SELECT to_regclass('lineage_db.writers')").fetchall() == [(None,)]:
            if self._lock(connection):
                connection.execute(_sql("install", format=FORMAT_VERSION))
                connection.commit()
        while _format_version(connection) < FORMAT_VERSION:
            if self._lock(connection):
                _upgrade(connection)
                connection.commit()


def _format_version(connection: Postgres) -> int:
    return int(connection.execute("SELECT max(version) FROM lineage_db.format").fetchall()[0][0])


def _upgrade(connection: Postgres) -> None:
    """Rewrite the records in today's format, unless another writer just has. Call it under the lock."""
    if (format_version := _format_version(connection)) < FORMAT_VERSION:
        [(keeps_strings,)] = connection.execute(_sql("keeps_strings")).fetchall()
        connection.execute(_sql("changes", position=0))
        while page := connection.execute(f"FETCH {migration.PAGE} changes").fetchall():
            upgraded = migration.upgraded(page, format_version, keeps_strings=keeps_strings)
            _, tables, keys, texts = zip(*upgraded, strict=True)
            connection.execute(_sql("rewrite"), (list(tables), list(keys), list(texts)))
        connection.execute("UPDATE lineage_db.format SET version = %s", (FORMAT_VERSION,))


def _sql(name: str, **fields: object) -> str:
    return render(f"recording/postgres/sql/{name}", **fields)


def _age(row: LogRow) -> int | None:
    _, table, _, record = row
    return json.loads(record)[BOUNDS[table][0]] if record and table in BOUNDS else None
