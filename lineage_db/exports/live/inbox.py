"""Committed statements that are not yet OpenLineage events. This is all that is on a statement's path."""

from __future__ import annotations

import os
import threading

from lineage_db.errors import warn
from lineage_db.history import events, journal
from lineage_db.history.events import Action, Event

_JOURNAL_ID = "openlineage"
_CHANGES = (events.Dropped, events.Renamed, events.ColumnRenamed, events.Altered, events.ContainerDropped)


class Inbox:
    def __init__(self, path: str | None) -> None:
        """With a path it outlives a crash, and starts with what the last process left there."""
        self._path = path
        self._lock = threading.RLock()
        self._journal: journal.Journal | None = None
        self._events = journal.read(path, _JOURNAL_ID) if path and os.path.exists(path) else []

    def __len__(self) -> int:
        return len(self._events)

    def add(self, event: Event) -> bool:
        """Whether the event is one to tell of."""
        if not any(map(_is_news, event.actions)):
            return False
        with self._lock:
            self._events.append(event)
            self._write_down()
        return True

    def peek(self) -> list[Event]:
        with self._lock:
            return list(self._events)

    def discard(self, count: int) -> None:
        with self._lock:
            del self._events[:count]
            if self._journal and self._events:
                try:
                    self._journal.keep_only(self._events)
                except OSError as error:
                    self._give_up_file(error)
            elif not self._events:
                self.close()

    def close(self) -> None:
        with self._lock:
            if self._journal:
                self._journal.close(remove=False)
                self._journal = None
            if self._path and not self._events:
                journal.discard(self._path)

    def _write_down(self) -> None:
        try:
            if self._journal:
                self._journal.append(self._events[-1])
            elif self._path:
                self._journal = journal.Journal(self._path, _JOURNAL_ID)
                for event in self._events:
                    self._journal.append(event)
        except OSError as error:
            self._give_up_file(error)

    def _give_up_file(self, error: OSError) -> None:
        warn("a crash would now lose the latest OpenLineage events, since their log cannot be written", error)
        self.close()
        self._path = None


def _is_news(action: Action) -> bool:
    """What others reported is theirs to send: passing it on could go round for ever."""
    if isinstance(action, events.Wrote):
        return bool(action.lineage.gaps) or any(
            target.sources or target.replaces or (target.within and target.within.columns)
            for target in action.lineage.targets
        )
    return isinstance(action, _CHANGES) or (isinstance(action, events.Missed) and bool(action.gap.relation))
