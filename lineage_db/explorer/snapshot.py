"""A connection to a history that never stands in the way of the process that writes it."""

from __future__ import annotations

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

import duckdb

from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError
from lineage_db.explorer.mirror import Mirror
from lineage_db.graph.queries import run
from lineage_db.recording.location import BESIDE, absolute, file_of

#: After an update we rest this many times as long as it took, so a busy file leaves us mostly idle.
_REST = 4


class Snapshot:
    """`connect` is `lineage_db.connect`. Only the file that holds the history is copied."""

    def __init__(self, database: str, history: str | None, connect: Callable[..., Connection]) -> None:
        database = file_of(database) or database
        if not history and os.path.exists(beside := absolute(database) + BESIDE):
            history = beside
        if not (os.path.exists(absolute(database)) or (history and database == ":memory:")):
            raise LineageError(f"there is no file {database}")
        self._database = absolute(database)
        self._server = history if history and "://" in history else None
        self._connect = connect
        self._folder = tempfile.TemporaryDirectory(prefix="lineage-db-ui-")
        # Under the database's own name, the copy has its alias.
        copy = os.path.join(self._folder.name, os.path.basename(database))
        self._mirror = Mirror(absolute(history or database), copy)
        self._lock = threading.Lock()
        self._con: Connection | None = None
        self._rests_until = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._close()
            self._folder.cleanup()

    @contextmanager
    def connection(self, *, fresh: bool, at_once: bool = False) -> Iterator[Connection]:
        """For one thread at a time. With `fresh`, what was written since the last copy is picked up.

        That waits until the rest after the last update is over, unless it is asked for `at_once`.
        """
        with self._lock:
            may_update = fresh and not self._server and (at_once or time.monotonic() >= self._rests_until)
            if self._con is None or (may_update and not self._mirror.is_current()):
                began = time.monotonic()
                self._close()
                self._con = self._open()
                self._rests_until = time.monotonic() + _REST * (time.monotonic() - began)
            yield self._con

    def _open(self) -> Connection:
        if self._server:
            return self._connect(":memory:", history=self._server)
        self._mirror.update()
        is_embedded = self._mirror.original == self._database
        # An empty `history` overrides LINEAGE_DB_HISTORY, which names the original.
        try:
            con = self._connect(self._mirror.copy, read_only=is_embedded, history="", openlineage=False)
        except duckdb.Error as error:
            raise LineageError(str(error).replace(self._mirror.copy, self._mirror.original)) from error
        if not is_embedded:
            run(con, "graph/vacuumed")  # makes the history's tables, if there are none yet
            run(con, "explorer/trust_database", [self._database])
        return con

    def _close(self) -> None:
        con, self._con = self._con, None
        if con is not None:
            con.close()
