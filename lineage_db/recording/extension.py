"""How an optional feature takes part in recording, without the recorder knowing it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lineage_db.engine.catalog import LiveCatalog
from lineage_db.history.events import Event, Job

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch


class Extension:
    """A feature told of events and flushes. `Recorder.extension` adds one, and any thread may call it."""

    #: Whether `on_read` is called. It costs every SELECT a little.
    watches_reads = False
    #: Raised by one that records many events, and flushes at moments of its own choosing.
    events_per_flush = 0
    #: Whether a history in memory is worth a flush at close.
    needs_last_flush = True

    def on_read(self, sql: str, parameters: Any, catalog: LiveCatalog, job: Job | None) -> None:
        """A SELECT has started, and its result is pending. `catalog` is good only during the call."""

    def on_event(self, event: Event) -> None:
        """An event is committed. This is on the statement's path, so `Event.exact` is left to the callee."""

    def has_work(self) -> bool:
        """Whether a flush is worth it even with no event waiting."""
        return False

    def on_flush(self, batch: Batch, events: Sequence[Event]) -> None:
        """The events are applied. What is saved in the workspace now is written with them."""

    def after_flush(self) -> None:
        """The flush has committed."""

    def close(self) -> None:
        """The last connection closes. No thread or handle may outlive this."""
