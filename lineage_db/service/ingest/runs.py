"""A run is the sum of its events. It is not stored, so taking an event in never rewrites a row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from lineage_db.history.ids import derive
from lineage_db.history.store import Store
from lineage_db.service.events.parsing import RUN, DatasetUse, EventRow
from lineage_db.service.events.values import Name
from lineage_db.service.ingest.facet_store import FacetSets
from lineage_db.service.ingest.queries import id_list, text
from lineage_db.service.ingest.records import RunSummary

COMPLETED = "COMPLETED"
#: At one instant, later in this list is later. `graph/sql/run_states.sql` has the same rule.
_ORDER = {name: i for i, name in enumerate((None, "START", "RUNNING", "OTHER", "COMPLETE", "ABORT", "FAIL"))}
_ENDINGS = {"COMPLETE": COMPLETED, "ABORT": "ABORTED", "FAIL": "FAILED"}


class EventRun:
    def __init__(self, events: Iterable[EventRow]) -> None:
        self.events = sorted(events, key=lambda e: (e.event_us, _ORDER[e.event_type], e.record_key))
        first = self.events[0]
        self.id, self.kind, self.job_id = first.run_id, first.kind, first.job_id
        self.state, self.streaming = "NEW", False
        self.started_us: int | None = None
        self.ended_us: int | None = None
        self.written: set[str] = set()
        self.has_datasets = False
        for event in self.events:
            if event.event_type in _ENDINGS:
                self.state, self.ended_us = _ENDINGS[event.event_type], event.event_us
            elif event.event_type and self.ended_us is None:
                self.state = "RUNNING"
            if self.started_us is None and event.event_type in ("START", "RUNNING"):
                self.started_us = event.event_us
            self.streaming |= event.streaming
            self.written.update(event.written)
            self.has_datasets |= bool(event.inputs or event.written)
        self.created_us, self.updated_us = first.event_us, self.events[-1].event_us
        self.time_us = self.updated_us if self.ended_us is None else self.ended_us
        #: A stream writes as it goes, and a declaration needs no run.
        self.has_written = self.state == COMPLETED or self.streaming or self.kind != RUN
        has_failed = self.ended_us is not None and not self.has_written
        #: Among the runs of one job that write one dataset, the greatest has its edges in the graph.
        self.rank: list[Any] = [] if has_failed else [self.has_written, self.time_us, self.id]

    def summary(self) -> RunSummary:
        return RunSummary(
            id=self.id,
            state=self.state,
            created_us=self.created_us,
            updated_us=self.updated_us,
            started_us=self.started_us,
            ended_us=self.ended_us,
        )

    def inputs(self) -> dict[Name, list[DatasetUse]]:
        return _by_dataset(use for event in self.events for use in event.inputs)

    def outputs(self) -> dict[Name, list[DatasetUse]]:
        return _by_dataset(use for event in self.events for use in event.outputs)

    def location(self, sets: FacetSets) -> str | None:
        given = [sets.of_job(event.job_facets).gists for event in self.events]
        return next((g["sourceCodeLocation"] or None for g in given[::-1] if "sourceCodeLocation" in g), None)

    def job_version(self, sets: FacetSets) -> str:
        inputs = sorted(name.id for name in self.inputs())
        return derive("job version", self.job_id, inputs, sorted(self.written), self.location(sets))

    def facet_keys(self) -> Iterator[str | None]:
        """Those of its job and its datasets."""
        for event in self.events:
            yield event.job_facets
            yield from (use["facets"] for use in (*event.inputs, *event.outputs))


def load(store: Store, run_ids: Iterable[str], unstored: Iterable[EventRow] = ()) -> list[EventRun]:
    """Should a producer give one run id to two jobs, it is a run of each."""
    ids = set(run_ids)
    stored = store.select(EventRow, text(store, "events_of_runs", ids=id_list(ids))) if ids else []
    grouped: dict[tuple[str, str | None], dict[str, EventRow]] = defaultdict(dict)
    for event in (*stored, *unstored):
        grouped[event.run_id, event.job_id][event.record_key] = event
    return [EventRun(events.values()) for events in grouped.values()]


def name_of(use: DatasetUse) -> Name:
    return Name(use["namespace"], use["name"], use["dataset_id"])


def _by_dataset(uses: Iterable[DatasetUse]) -> dict[Name, list[DatasetUse]]:
    found: dict[Name, list[DatasetUse]] = {}
    for use in uses:
        found.setdefault(name_of(use), []).append(use)
    return found
