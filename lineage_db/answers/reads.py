"""Counts SELECTs as they run. They are planned later, at a flush, so a statement only pays for a count."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lineage_db.capture.access import session_of
from lineage_db.capture.fetches import takes_names
from lineage_db.capture.lineage_queries import find_mentions
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.history import clock
from lineage_db.history.events import Event, Job
from lineage_db.recording.extension import Extension
from lineage_db.recording.recorder import Recorder
from lineage_db.text.names import quote

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch

#: A flush is due after this many different queries, or this much of their text.
_MAX_QUERIES, _MAX_TEXT = 2000, 16_000_000


@dataclass(slots=True)
class CountedRead:
    """The runs of one query, while the names in it meant the same."""

    sql: str
    parameters: Any
    search_path: str
    job: Job | None
    change_count: int
    keeps_text: bool
    first_us: int
    last_us: int
    count: int = 0


class ReadRecorder(Extension):
    """The extension behind `record_reads`."""

    watches_reads = True

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, CountedRead] = {}
        self._text_size = 0
        #: Handed to a flush that has not committed.
        self._taken: list[CountedRead] = []

    def on_read(self, sql: str, parameters: Any, catalog: LiveCatalog, job: Job | None) -> None:
        recorder = self._recorder
        if not recorder.location.can_be_written:
            recorder.warn_once(
                "reads are not recorded, for the database is read-only; pass history= to keep them"
            )
            return
        if find_mentions(sql):
            return  # asking about lineage is no use of the data
        session, change_count = session_of(catalog.con), recorder.change_count
        search_path = ",".join(quote(*entry) for entry in session.search_path or ())
        if parameters is not None and not takes_names(sql):
            parameters = None
        key = (sql, parameters and repr(parameters), search_path, job, change_count)
        now_us = clock.now_us()
        with self._lock:
            read = self._waiting.get(key)
            if read is None:
                policy = recorder.policy(session.group.statement_text)
                # The text of a query over an encrypted database would give its names away.
                keeps_text = policy.mode != "none" and not policy.encrypted and not policy.copies
                read = CountedRead(
                    sql, parameters, search_path, job, change_count, keeps_text, now_us, now_us
                )
                self._waiting[key] = read
                self._text_size += len(sql)
            read.count += 1
            read.last_us = now_us
        if len(self._waiting) >= _MAX_QUERIES or self._text_size > _MAX_TEXT:
            with recorder.paused_if_idle() as is_idle:
                if is_idle:
                    recorder.request_flush()
                    if len(self._waiting) >= _MAX_QUERIES:
                        self._take()  # the history cannot be written now; do not try again at every SELECT

    def has_work(self) -> bool:
        return bool(self._waiting or self._taken)

    def on_flush(self, batch: Batch, events: Sequence[Event]) -> None:
        self._take()
        if self._taken:
            from lineage_db.answers.readers import save_readers

            save_readers(batch, self._taken)

    def after_flush(self) -> None:
        self._taken = []

    def _take(self) -> None:
        with self._lock:
            waiting, self._waiting, self._text_size = self._waiting, {}, 0
        self._taken = [*self._taken, *waiting.values()]
        if len(self._taken) > 10 * _MAX_QUERIES:
            self._recorder.warn_once("too many reads wait for the history; they are given up")
            self._taken = []
