"""Brings jobs, datasets and edges up to date with some events. Doing it twice changes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from lineage_db.errors import describe, warn
from lineage_db.history.events import Event
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.ledger.writes import Writer
from lineage_db.service.events.parsing import EventRow
from lineage_db.service.events.values import EventError
from lineage_db.service.ingest import runs, subjects
from lineage_db.service.ingest.facet_store import FacetSets
from lineage_db.service.ingest.graph_edges import GraphEdges
from lineage_db.service.ingest.graph_nodes import GraphNodes
from lineage_db.service.ingest.records import Dataset

_OUR_FAULTS = (LookupError, TypeError, ValueError, AttributeError, EventError)


def settle(
    batch: Batch, events: Sequence[EventRow], sets: FacetSets, unplaced: Sequence[Dataset] = ()
) -> None:
    """`unplaced` are datasets that may by now be another node."""
    try:
        _settle(batch, events, sets, unplaced)
    except _OUR_FAULTS:
        # One run that we cannot make sense of must not hold up all others, at this and every later flush.
        for run_id, of_run in groupby(sorted(events, key=lambda e: e.run_id), key=lambda e: e.run_id):
            try:
                _settle(batch, list(of_run), sets, ())
            except _OUR_FAULTS as error:
                warn(f"could not put run {run_id} into the graph", error)
                writer = Writer(batch, Event(batch.origin, "OPENLINEAGE", (), time_us=batch.now_us))
                writer.query_id = run_id
                writer.note_on(
                    None, "INTERNAL_ERROR", f"an OpenLineage run is not in the graph: {describe(error)}"
                )


def _settle(batch: Batch, events: Sequence[EventRow], sets: FacetSets, unplaced: Sequence[Dataset]) -> None:
    nodes = GraphNodes(batch)
    edges = GraphEdges(batch, nodes, sets)
    nodes.place([*subjects.note_events(batch, events, sets), *unplaced])
    run_ids = {event.run_id for event in events} | edges.holders_near(nodes.left)
    changed = runs.load(batch.store, run_ids, events)
    subjects.note_runs(batch, changed, sets)
    edges.draw(changed)
    nodes.update(edges.redrawn)
