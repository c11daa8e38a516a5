"""Finds what other tools did, by holding the live catalog against the records."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from lineage_db.engine import probes
from lineage_db.history.ledger import addresses, annotation, columns, origins
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.live_relations import LiveRelation
from lineage_db.history.records import Node
from lineage_db.model import Column, ObjectKind
from lineage_db.text.names import fold
from lineage_db.text.redact.columns import is_hidden_form


def reconcile(batch: Batch, *, every_view: bool, busy: Callable[[], Collection[str]]) -> None:
    """`busy` gives the bare names whose changes are committed, or may be, but are not in this batch."""
    origin = batch.origin
    catalog = batch.live_relations()
    skipped = busy()
    shapes = {shape.address: shape for shape in batch.live_nodes()}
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
    batch.load_keys(Node, (*differing, *upgraded))
    batch.load_inputs(map(batch.node, (*differing, *upgraded)))
    batch.load_outputs(map(batch.node, upgraded))
    for node in map(batch.node, upgraded):
        with batch.noting_faults(f"tell where {node.object_name} came from", node):
            origins.judge_upgraded(batch, node)
    for node in map(batch.node, differing):
        with batch.noting_faults(f"compare {node.object_name} with the catalog", node):
            _correct(batch, node, catalog.get(node.address))
    unknown = {
        address: live
        for address, live in catalog.items()
        if address not in shapes and fold(live.relation.name) not in skipped
        if live.relation.catalog == batch.catalog.cache.main or (every_view and _is_view(live))
    }
    batch.load_addresses(unknown)
    for live in unknown.values():
        with batch.noting_faults(f"record {live.relation.name}"):
            _adopt(batch, live)


def _is_view(live: LiveRelation) -> bool:
    return live.relation.kind == ObjectKind.VIEW


def _correct(batch: Batch, node: Node, live: LiveRelation | None) -> None:
    if live is None:
        if not node.transient and node.binding != addresses.MEMORY:
            _note(batch, node, "it was dropped or renamed by another tool")
        batch.drop(node, batch.now_us)
    elif live.relation.kind != node.domain:
        batch.drop(node, batch.now_us)
        _adopt(batch, live)
    elif node not in batch.planned_us:
        if _is_view(live):
            batch.stale_views[node] = batch.now_us
        else:
            _correct_columns(batch, node, live)
            node.definition_hash = live.definition_hash
            batch.save(node)


def _correct_columns(batch: Batch, node: Node, live: LiveRelation) -> None:
    listed = _columns(batch, node, live)
    if listed is not None and not _has_columns(node, listed):
        batch.note_change(node, batch.now_us)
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
    if not stored or not live or is_hidden_form(stored, live) or is_hidden_form(live, stored):
        return True
    return len({re.sub(r'["\s]', "", text.upper()) for text in (stored, live)}) == 1


def _adopt(batch: Batch, live: LiveRelation) -> None:
    node = batch.existing(live.relation, batch.origin, batch.now_us)
    if _is_view(live):
        batch.stale_views[node] = batch.now_us
    elif listed := _columns(batch, node, live):
        columns.replace_all(node, listed, batch.now_us, retire=False)


def _columns(batch: Batch, node: Node, live: LiveRelation) -> Sequence[Column] | None:
    """None for a node without columns: a table's columns get their ids when they first have lineage."""
    listed = probes.table_columns(batch.catalog.con, live.relation.parts) if node.columns else None
    return listed and batch.storable(listed)


def _note(batch: Batch, node: Node, message: str) -> None:
    if not annotation.is_source(node):
        batch.writer("RECONCILE", batch.now_us).note_on(node, "OUTSIDE_CHANGE", message)
