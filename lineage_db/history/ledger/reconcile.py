"""Finds what other tools did, by holding the live catalog against the records."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from lineage_db.engine import probes
from lineage_db.history.ledger import addresses, annotations, columns, origins
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.live_relations import LiveRelation
from lineage_db.history.records import Node
from lineage_db.model import Column, ObjectKind
from lineage_db.text.names import fold


def reconcile(
    batch: Batch, *, every_view: bool, busy: Callable[[], Collection[str]], first: bool = False
) -> None:
    """`busy` gives the bare names whose changes are committed, or may be, but are not in this batch."""
    workspace, origin = batch.workspace, batch.origin
    catalog = batch.live_relations()
    skipped = busy()
    shapes = {shape.address: shape for shape in workspace.live_nodes()}
    differing = []
    for address, shape in shapes.items():
        if shape.container.startswith(addresses.TRANSIENT):
            is_ours = shape.container.startswith(f"{addresses.TRANSIENT}{origin.instance}:")
            if not is_ours and not origin.host:  # in a shared history its owner may be alive
                differing.append(shape.key)  # a dead process left it
        elif shape.container in batch.containers and fold(shape.name) not in skipped:
            live = catalog.get(address)
            if (
                live is None
                or live.definition_hash != shape.definition_hash
                or (every_view and _is_view(live))
            ):
                differing.append(shape.key)
    upgraded = [shape.key for shape in shapes.values() if shape.is_upgraded]
    workspace.load_keys(Node, (*differing, *upgraded))
    workspace.load_inputs(map(workspace.node, (*differing, *upgraded)))
    workspace.load_outputs(map(workspace.node, upgraded))
    for node in map(workspace.node, upgraded):
        origins.judge_upgraded(workspace, node)
    for node in map(workspace.node, differing):
        _correct(batch, node, catalog.get(node.address))
    unknown = {
        address: live
        for address, live in catalog.items()
        if address not in shapes and fold(live.relation.name) not in skipped
        if live.relation.catalog == batch.main_alias or (every_view and _is_view(live))
    }
    workspace.load_addresses(unknown)
    for live in unknown.values():
        _adopt(batch, live)


def _is_view(live: LiveRelation) -> bool:
    return live.relation.kind == ObjectKind.VIEW


def _correct(batch: Batch, node: Node, live: LiveRelation | None) -> None:
    if live is None:
        if not node.transient and node.binding != addresses.MEMORY:
            _note(batch, node, "it was dropped or renamed by another tool")
        batch.nodes.drop(node, batch.now_us)
    elif live.relation.kind != node.domain:
        batch.nodes.drop(node, batch.now_us)
        _adopt(batch, live)
    elif node not in batch.nodes.planned_us:
        if _is_view(live):
            batch.stale_views[node] = batch.now_us
        else:
            _correct_columns(batch, node, live)
            node.definition_hash = live.definition_hash
            batch.workspace.save(node)


def _correct_columns(batch: Batch, node: Node, live: LiveRelation) -> None:
    listed = _columns(batch, node, live)
    if listed is not None and not _has_columns(node, listed):
        batch.nodes.note_change(node, batch.now_us)
        columns.replace_all(node, listed, batch.now_us, retire=True)
        _note(batch, node, "its columns were changed by another tool")


def _has_columns(node: Node, listed: Sequence[Column]) -> bool:
    stored = columns.present(node)
    return len(stored) == len(listed) and all(
        (known := stored.get(fold(column.name))) and _is_same_type(known["type"], column.type)
        for column in listed
    )


def _is_same_type(stored: str | None, live: str | None) -> bool:
    """DuckDB's versions quote the names within a type differently."""
    return not stored or not live or len({re.sub(r'["\s]', "", text.upper()) for text in (stored, live)}) == 1


def _adopt(batch: Batch, live: LiveRelation) -> None:
    node = batch.nodes.existing(live.relation, batch.origin, batch.now_us)
    if _is_view(live):
        batch.stale_views[node] = batch.now_us
    elif listed := _columns(batch, node, live):
        columns.replace_all(node, listed, batch.now_us, retire=False)


def _columns(batch: Batch, node: Node, live: LiveRelation) -> Sequence[Column] | None:
    """None for a node without columns: a table's columns get their ids when they first have lineage."""
    listed = probes.table_columns(batch.side_cursor, live.relation.parts) if node.columns else None
    return listed and batch.storable(listed)


def _note(batch: Batch, node: Node, message: str) -> None:
    if not annotations.is_source(node):
        batch.writer("RECONCILE", batch.now_us).note_on(node, "OUTSIDE_CHANGE", message)
