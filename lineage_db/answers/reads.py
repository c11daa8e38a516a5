"""Counts SELECTs as they run. They are planned later, at a flush, so a statement only pays for a count."""

from __future__ import annotations

import re
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from lineage_db.connection.access import session_of
from lineage_db.connection.lineage_queries import find_mentions
from lineage_db.connection.plans import Planned
from lineage_db.connection.session import Session
from lineage_db.engine import compat
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.history import clock
from lineage_db.history.events import Event, Job
from lineage_db.recording.extension import Extension
from lineage_db.recording.recorder import Recorder

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch

#: A flush is due after this many different queries, or this much of their text.
_MAX_QUERIES, _MAX_TEXT = 2000, 16_000_000
#: Only in such a query can a parameter decide what is read.
_TAKES_NAMES = re.compile(r"(?:query|query_table|columns|read_\w+|\w+_scan)\s*\([^()]*[?$]", re.IGNORECASE)
#: Stays in a session's plan cache until a name may mean something else, as after USE.
_SAME_NAMES = Planned((), "search_path", keeps_text=False)


@dataclass(slots=True)
class Read:
    """The runs of one query, while the names in it meant the same."""

    sql: str
    parameters: Any
    search_path: str
    job: Job | None
    epoch: int
    keeps_text: bool
    first_us: int
    last_us: int
    count: int = 0


class ReadRecorder(Extension):
    watches_reads = True

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, Read] = {}
        self._text_size = 0
        #: Handed to a flush that has not committed.
        self._taken: list[Read] = []
        self._search_paths: WeakKeyDictionary[Session, str] = WeakKeyDictionary()

    def on_read(self, sql: str, parameters: Any, catalog: LiveCatalog, job: Job | None) -> None:
        recorder = self._recorder
        if not recorder.site.can_be_written:
            recorder.warn_once(
                "reads are not recorded, for the database is read-only; pass history= to keep them"
            )
            return
        if find_mentions(sql):
            return  # asking about lineage is no use of the data
        session, epoch = session_of(catalog.con), recorder.epoch
        search_path = self._search_path(session, catalog.con, epoch)
        if parameters is not None and not _TAKES_NAMES.search(sql):
            parameters = None
        key = (sql, parameters and repr(parameters), search_path, job, epoch)
        now_us = clock.now_us()
        with self._lock:
            read = self._waiting.get(key)
            if read is None:
                policy = recorder.policy(session.family.text)
                # The text of a query over an encrypted database would give its names away.
                keeps_text = policy.mode != "none" and not policy.encrypted and not policy.copies
                read = Read(sql, parameters, search_path, job, epoch, keeps_text, now_us, now_us)
                self._waiting[key] = read
                self._text_size += len(sql)
            read.count += 1
            read.last_us = now_us
        is_long = len(self._waiting) >= _MAX_QUERIES or self._text_size > _MAX_TEXT
        if is_long and recorder.lock.acquire(blocking=False):
            try:
                recorder.try_flush(session.family.keeper)
                if len(self._waiting) >= _MAX_QUERIES:
                    self._take()  # the history cannot be written now; do not try again at every SELECT
            finally:
                recorder.lock.release()

    def has_work(self) -> bool:
        return bool(self._waiting or self._taken)

    def on_flush(self, batch: Batch, events: Sequence[Event]) -> None:
        self._take()
        if self._taken:
            from lineage_db.answers.readers import save_readers

            save_readers(batch, self._taken)

    def after_flush(self) -> None:
        self._taken = []

    def _search_path(self, session: Session, con: compat.Connection, epoch: int) -> str:
        """Asking costs as much as a small query, so the answer is kept for as long as the session's plans."""
        if session.plans.get(_SAME_NAMES.text, epoch) is None or session not in self._search_paths:
            self._search_paths[session] = compat.evaluate(con, "current_setting('search_path')")
            session.plans.put(_SAME_NAMES, for_any_literals=False)
        return self._search_paths[session]

    def _take(self) -> None:
        with self._lock:
            waiting, self._waiting, self._text_size = self._waiting, {}, 0
        self._taken = [*self._taken, *waiting.values()]
        if len(self._taken) > 10 * _MAX_QUERIES:
            self._recorder.warn_once("too many reads wait for the history; they are given up")
            self._taken = []
