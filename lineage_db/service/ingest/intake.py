"""Takes events in: at once into the journal, and at the next flush into the graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from lineage_db.capture import access
from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError
from lineage_db.history import clock
from lineage_db.history.events import Event, Saved
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import GapRecord
from lineage_db.history.store import Store
from lineage_db.recording.extension import Extension
from lineage_db.service.events.parsing import EventRow, Parsed, parse
from lineage_db.service.ingest import facet_store
from lineage_db.service.ingest.facet_store import FacetSets
from lineage_db.service.ingest.places import DUCKDB
from lineage_db.service.ingest.queries import text
from lineage_db.service.ingest.records import Dataset
from lineage_db.service.ingest.settling import settle

#: A flush has a fixed cost, so events wait until there are this many, or until someone reads.
_MAX_EVENTS, _MAX_TEXT = 10_000, 32_000_000
_MAX_CACHED_TEXT = 64_000_000
_KIND = "OPENLINEAGE"
#: Each group of events goes into the journal with this gap, and settling them removes it. So it is stored
#: only when the journal is replayed by code that knows nothing of OpenLineage, and it marks their version.
_PENDING = {
    "code": "EVENTS_PENDING",
    "message": "OpenLineage events are stored, but not yet in the graph: run `lineage-db ingest DB`",
    "scope": "openlineage",
}
_IS_PENDING = f"code = '{_PENDING['code']}'"


class Unavailable(LineageError):
    """The fault is the history's, not the request's."""


class Intake(Extension):
    events_per_flush = 2 * _MAX_EVENTS  # or the recorder would flush on a server's event loop

    def __init__(self, con: Connection) -> None:
        self.con, self._session = con, access.session_of(con)
        self.recorder = self._session.recorder
        #: The sets of facets that are known to be in the history or its journal.
        self.stored_facets: dict[str, str] = {}
        # These only say when to flush, so a count that a thread loses does no harm.
        self._events = self._text = self._cached_text = 0

    @classmethod
    def open(cls, con: Connection) -> Intake:
        """The intake of a connection's history. It first settles what a dead process left."""

        def make() -> Intake:
            intake = cls(con)
            intake._settle_stored()
            return intake

        return access.session_of(con).recorder.extension("intake", make)

    @property
    def is_full(self) -> bool:
        return self._events >= _MAX_EVENTS or self._text >= _MAX_TEXT

    def parse(self, event: object) -> Parsed:
        return parse(event, self._session.group.statement_text)

    def accept(self, events: Sequence[Parsed]) -> None:
        """On return they outlive the process."""
        stored = self.stored_facets
        new = {key: facets for event in events for key, facets in event.facets.items() if key not in stored}
        gap = Saved(GapRecord.TABLE, events[0].row.record_key, {**_PENDING, "event_us": clock.now_us()})
        rows = [Saved(row.TABLE, row.record_key, row.fields()) for row, _ in events]
        sets = [Saved(facet_store.TABLE, key, {"facets": facets}) for key, facets in new.items()]
        size = sum(map(len, new.values()))
        self._events, self._text = self._events + len(rows), self._text + size
        access.report(self.con, _KIND, [gap, *rows, *sets])
        stored |= new
        self._cached_text += size + 200 * len(new)

    def make_room(self) -> None:
        """While a shared history is out of reach, events go on piling up in its outbox."""
        try:
            self.flush()
        except Exception:
            if not self.recorder.location.is_shared:
                raise
            self.recorder.request_flush()
            self.after_flush()

    def flush(self) -> Store:
        """Bring the history up to date, also with what the outbox of a shared one delivered."""
        with self.recorder.paused():
            try:
                store = self.recorder.flush()
                if self.recorder.location.is_shared and store.select(GapRecord, _IS_PENDING):
                    self._settle_stored()
                    store = self.recorder.flush()
            except LineageError as error:
                raise Unavailable(str(error)) from error
            return store

    def on_flush(self, batch: Batch, events: Sequence[Event]) -> None:
        rows, texts = [], {}
        for event in events:
            for saved in cast(Sequence[Saved], event.actions if event.query_kind == _KIND else ()):
                if saved.table == EventRow.TABLE:
                    rows.append(EventRow(**saved.fields))
                elif saved.table == facet_store.TABLE:
                    texts[saved.key] = saved.fields["facets"]
                else:
                    batch.delete(GapRecord(saved.key, "", "", None, None, None, 0))
        if rows:
            settle(batch, rows, FacetSets(batch.store, texts, self.stored_facets))

    def after_flush(self) -> None:
        self._events = self._text = 0
        if self._cached_text > _MAX_CACHED_TEXT:
            self.stored_facets, self._cached_text = {}, 0

    def _settle_stored(self) -> None:
        with access.editing(self.con) as batch:
            rows = batch.store.select(EventRow, text(batch.store, "pending_events"))
            for gap in batch.find(GapRecord, _IS_PENDING):
                if gap.code == _PENDING["code"]:
                    batch.delete(gap)
            # The DuckDB tables that a relative path did not lead to may have been made since.
            by_name = f"starts_with(namespace, '{DUCKDB}') AND starts_with(address, namespace || ' ')"
            settle(batch, rows, FacetSets(batch.store), batch.find(Dataset, by_name))
