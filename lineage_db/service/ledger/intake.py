"""Takes events in: at once into the journal, and at the next flush into the graph."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from typing import cast

from lineage_db.connection import access
from lineage_db.engine.compat import Connection
from lineage_db.history import clock
from lineage_db.history.events import Event, Saved
from lineage_db.history.ids import derive
from lineage_db.history.ledger.live import Live
from lineage_db.history.records import GapRecord
from lineage_db.history.store import Store
from lineage_db.recording.extension import Extension
from lineage_db.service.events.parsing import EventRow, Parsed, parse
from lineage_db.service.ledger import facet_store
from lineage_db.service.ledger.facet_store import FacetSets
from lineage_db.service.ledger.places import DUCKDB
from lineage_db.service.ledger.queries import query
from lineage_db.service.ledger.records import SCOPE, Dataset
from lineage_db.service.ledger.settling import settle

#: A flush has a fixed cost, so events wait until there are this many, or until someone reads.
BATCH = 8000
_KIND = "OPENLINEAGE"
_MAX_WAITING_TEXT, _MAX_CACHED_TEXT = 32_000_000, 64_000_000
#: Goes into the journal with the events, and is removed when they are settled. So it is stored only when
#: a process dies, and one that knows nothing of OpenLineage replays its journal.
_PENDING = derive(SCOPE, "pending")
_PENDING_MESSAGE = "OpenLineage events are stored but not yet in the graph: run `lineage-db ingest DB`"


class Intake(Extension):
    def __init__(self, con: Connection) -> None:
        self._con, self._session = con, access.session_of(con)
        self._lock = threading.Lock()
        #: The sets of facets that are known to be in the history or its journal.
        self.stored_facets: dict[str, str] = {}
        self._waiting = self._waiting_text = self._cached_text = 0
        #: The versions of `lineage_events` that have been settled.
        self._settled: set[int] = set()
        self._flushed = (0, 0)
        self._written: dict[str, object] = {}
        gap = GapRecord(_PENDING, "EVENTS_PENDING", _PENDING_MESSAGE, None, None, None, clock.now_us(), SCOPE)
        self._pending = Saved(gap.TABLE, _PENDING, gap.fields())

    @classmethod
    def open(cls, con: Connection) -> Intake:
        """The intake of a connection's history. It first settles what a dead process left."""
        session = access.session_of(con)
        if "intake" not in session.recorder.extensions:
            intake = cls(con)
            with access.editing(con) as live:
                intake._resume(live)
            session.recorder.extend("intake", intake)
        return cast(Intake, session.recorder.extensions["intake"])

    @property
    def is_full(self) -> bool:
        return self._waiting >= BATCH or self._waiting_text >= _MAX_WAITING_TEXT

    @property
    def waiting(self) -> int:
        return self._waiting

    def parse(self, event: object) -> Parsed:
        return parse(event, self._session.family.text)

    def accept(self, events: Iterable[Parsed]) -> None:
        """On return they outlive the process."""
        actions, new, stored = [self._pending], {}, self.stored_facets
        for row, facets in events:
            actions.append(Saved(row.TABLE, row.record_key, row.fields()))
            new |= {key: text for key, text in facets.items() if key not in stored}
        size = sum(map(len, new.values()))
        with self._lock:
            self._waiting += len(actions) - 1
            self._waiting_text += size
        actions += (Saved(facet_store.TABLE, key, {"facets": text}) for key, text in new.items())
        access.report(self._con, _KIND, actions)
        with self._lock:
            stored |= new
            self._cached_text += size + 200 * len(new)

    def flush(self) -> Store:
        """Bring the history up to date, also with the events that other servers took in."""
        recorder, keeper = self._session.recorder, self._session.family.keeper
        with recorder.lock:
            store = recorder.flush(keeper)
            # Only a history on a server has other writers.
            if recorder.site.is_embedded:
                return store
            versions = {version for (version,) in query(store, "event_versions")} - self._settled
            if versions:
                with access.editing(self._con) as live:
                    self._settle_stored(live, versions)
                self._settled |= versions
            return store

    def on_flush(self, live: Live, events: Sequence[Event]) -> None:
        saved = [
            a for event in events if event.query_kind == _KIND for a in event.actions if isinstance(a, Saved)
        ]
        rows = [EventRow(**action.fields) for action in saved if action.table == EventRow.TABLE]
        texts = {action.key: action.fields["facets"] for action in saved if action.table == facet_store.TABLE}
        workspace = live.nodes.workspace
        self._flushed = (len(rows), sum(map(len, texts.values())))
        self._written = workspace.settings if rows else {}
        if saved:
            settle(live, rows, FacetSets(workspace.store, texts, self.stored_facets))
            workspace.delete(GapRecord(**self._pending.fields))

    def after_flush(self) -> None:
        with self._lock:
            self._waiting = max(0, self._waiting - self._flushed[0])
            self._waiting_text = max(0, self._waiting_text - self._flushed[1])
            if self._cached_text > _MAX_CACHED_TEXT:
                self.stored_facets, self._cached_text = {}, 0
        if "version" in self._written:
            self._settled.add(cast(int, self._written["version"]))

    def _resume(self, live: Live) -> None:
        workspace = live.nodes.workspace
        self._settled = {version for (version,) in query(workspace.store, "event_versions")}
        pending = query(workspace.store, "pending_versions", key=f"'{_PENDING}'")
        self._settle_stored(live, {version for (version,) in pending})
        if pending:
            workspace.delete_stored(GapRecord.TABLE, _PENDING)

    def _settle_stored(self, live: Live, versions: set[int]) -> None:
        workspace = live.nodes.workspace
        rows = (
            workspace.store.select(EventRow, f"version IN ({', '.join(map(str, versions))})")
            if versions
            else []
        )
        by_name = f"starts_with(namespace, '{DUCKDB}') AND starts_with(address, namespace || ' ')"
        unplaced = [d for d in workspace.find(Dataset, by_name) if d.namespace.startswith(DUCKDB)]
        settle(live, rows, FacetSets(workspace.store, self.stored_facets), unplaced)
