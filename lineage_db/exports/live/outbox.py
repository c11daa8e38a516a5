"""Events that wait for the endpoint, oldest first.

It is an SQLite file rather than a table of the history, which only a flush may write.
"""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterable

from lineage_db.exports.openlineage.facets import Json
from lineage_db.recording.location import HistoryLocation

LIMIT = 100_000


def outbox_path(site: HistoryLocation) -> str | None:
    """Beside the history, or else the database. None where nothing may be left in plain text."""
    files = (path for path in (site.path, site.main.location) if path and "://" not in path)
    path = next(files, None)
    return None if path is None or site.main.encrypted else f"{path}.openlineage"


class Outbox:
    """For one thread at a time. With no path it is in memory; a file exists only while events wait."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        self._db: sqlite3.Connection | None = None
        #: Events up to this one were sent or refused. The refused stay, for the next process to try.
        self._passed = 0
        if path and os.path.exists(path):
            self._open()

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM events").fetchone()[0]) if self._db else 0

    def add(self, events: Iterable[Json]) -> int:
        """Returns how many of the oldest were given up to stay within LIMIT."""
        db = self._db or self._open()
        with db:
            db.executemany("INSERT INTO events (event) VALUES (?)", ((json.dumps(e),) for e in events))
            return db.execute(
                "DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", [LIMIT]
            ).rowcount

    def next(self) -> tuple[int, Json] | None:
        query = "SELECT id, event FROM events WHERE id > ? ORDER BY id LIMIT 1"
        row = self._db.execute(query, [self._passed]).fetchone() if self._db else None
        return (row[0], json.loads(row[1])) if row else None

    def remove(self, event_id: int) -> None:
        with self._db or self._open() as db:
            db.execute("DELETE FROM events WHERE id = ?", [event_id])

    def set_aside(self, event_id: int) -> None:
        self._passed = event_id

    def close(self) -> None:
        if self._db:
            is_empty = not len(self)
            self._db.close()
            self._db = None
            if self.path and is_empty:
                with contextlib.suppress(OSError):
                    os.remove(self.path)

    def _open(self) -> sqlite3.Connection:
        if self.path:
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        db = sqlite3.connect(self.path or ":memory:", check_same_thread=False)
        try:
            # Like the journal, it survives the process and not a power cut.
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT)")
        except sqlite3.Error:
            db.close()
            raise
        self._db = db
        return db
