"""Brings jobs, datasets and edges up to date with some events. Doing it twice changes nothing."""

from __future__ import annotations

from collections.abc import Sequence

from lineage_db.history.ledger.live import Live
from lineage_db.service.events.parsing import EventRow
from lineage_db.service.ledger import runs, subjects
from lineage_db.service.ledger.facet_store import FacetSets
from lineage_db.service.ledger.graph_edges import GraphEdges
from lineage_db.service.ledger.graph_nodes import GraphNodes
from lineage_db.service.ledger.records import Dataset


def settle(live: Live, events: Sequence[EventRow], sets: FacetSets, unplaced: Sequence[Dataset] = ()) -> None:
    """`unplaced` are datasets that may by now be another node."""
    workspace = live.nodes.workspace
    nodes = GraphNodes(live)
    edges = GraphEdges(live, nodes, sets)
    nodes.place([*subjects.note_events(workspace, events, sets), *unplaced])
    run_ids = {event.run_id for event in events} | edges.holders_near(nodes.left)
    changed = runs.load(workspace.store, run_ids, events)
    subjects.note_runs(workspace, changed, sets)
    edges.draw(changed)
    nodes.update(edges.redrawn)
