"""Committed statements that are not yet OpenLineage events. This is all that is on a statement's path."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial

from lineage_db.errors import Warnings
from lineage_db.history import events, journal
from lineage_db.history.events import Action, Event
from lineage_db.recording.pending import Pending
from lineage_db.recording.queue import EventQueue

_JOURNAL_ID = "openlineage"
_WITHOUT_JOURNAL = "a crash would now lose the latest OpenLineage events, since their log cannot be written"
_CHANGES = (events.Dropped, events.Renamed, events.ColumnRenamed, events.Altered, events.ContainerDropped)


class Inbox(EventQueue):
    """A queue like the recorder's, of the events that are worth telling."""

    def __init__(self, path: str | None) -> None:
        """With a path it outlives a crash, and starts with what the last process left there."""
        super().__init__(Warnings(), _WITHOUT_JOURNAL)
        self._path = path
        self._may_start_journal = path is not None
        if path and os.path.exists(path):
            self.restore(journal.read(path, _JOURNAL_ID))

    def offer(self, event: Event) -> bool:
        """Queue an event if it is one to tell of, and say whether it is."""
        if not any(map(_is_news, event.actions)):
            return False
        if self._path and self._may_start_journal:
            self._may_start_journal = False
            self.start_journal(partial(journal.Journal, self._path, _JOURNAL_ID))
        self.add([Pending(replace(event))], stamp=False)  # a copy, since a queue adds up the rows of repeats
        return True

    def close(self) -> None:
        self.close_journal()
        if self._path and not len(self):
            journal.discard(self._path)


def _is_news(action: Action) -> bool:
    """What others reported is theirs to send: passing it on could go round for ever."""
    if isinstance(action, events.Wrote):
        return bool(action.lineage.gaps) or any(
            target.sources or target.replaces or (target.within and target.within.columns)
            for target in action.lineage.targets
        )
    return isinstance(action, _CHANGES) or (isinstance(action, events.Missed) and bool(action.gap.relation))
