"""The work of an open transaction, which is recorded only if it commits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lineage_db.recording.pending import PendingEvents

if TYPE_CHECKING:
    from lineage_db.capture.fetch_plans import Copy


class Transaction:
    def __init__(self, history_version: int, catalog_version: int) -> None:
        self.events = PendingEvents()
        #: The stand-ins for fetched tables that are among the events.
        self.copies: list[Copy] = []
        #: The versions when it began. It does not see later ones.
        self.history_version = history_version
        self.catalog_version = catalog_version
        #: It has replaced the history's tables, so flushes wait for its end.
        self.suspends_flushes = False
