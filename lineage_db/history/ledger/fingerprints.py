"""A table's fingerprint: a hash of its definition, and its size. It shows what other tools wrote.

Each write of ours clears the fingerprint, and the flush that records the write takes a new one.
"""

from __future__ import annotations

from collections.abc import Mapping

from lineage_db.engine import compat
from lineage_db.history import live_relations
from lineage_db.history.events import Measured, TableSize
from lineage_db.history.ledger import addresses, annotation
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.live_relations import LiveRelation
from lineage_db.history.records import Node
from lineage_db.model import ObjectKind


def compare(writer: Writer, measured: Measured) -> None:
    """Note the tables whose size is not what our last write left."""
    workspace = writer.nodes
    sizes = {addresses.place(size.table, writer.event.origin).address: size for size in measured.sizes}
    differing = {
        shape.key: size
        for shape in workspace.live_nodes()
        if (size := sizes.get(shape.address)) and _has_news(shape.stored_rows, shape.row_count, size)
    }
    workspace.load_keys(Node, differing)
    for key, size in differing.items():
        node = workspace.node(key)
        if node.domain != ObjectKind.TABLE:
            continue
        if _has_other_rows(node, size):
            node.written_us = writer.time_us
            if not annotation.is_source(node):
                writer.note_on(node, "OUTSIDE_CHANGE", "its rows were changed by another tool")
        elif size.row_count is None and node.stored_rows is not None:
            size = TableSize(size.table, size.stored_rows, node.row_count)
        node.stored_rows, node.row_count = size.stored_rows, size.row_count
        workspace.save(node)


def _has_news(stored_rows: int | None, row_count: int | None, size: TableSize) -> bool:
    return size.stored_rows != stored_rows or size.row_count not in (None, row_count)


def _has_other_rows(node: Node, size: TableSize) -> bool:
    if node.stored_rows is None:
        return False
    if node.row_count is not None and size.row_count is not None:
        return node.row_count != size.row_count
    # A checkpoint may reclaim deleted rows, and only those.
    return not (node.row_count or 0) <= size.stored_rows <= node.stored_rows


def is_missing(node: Node) -> bool:
    """Whether the node is of a kind that has a fingerprint, and lacks it."""
    is_followed = node.binding in addresses.IN_DUCKDB and node.dropped_us is None and not node.transient
    lacks_size = node.domain == ObjectKind.TABLE and node.stored_rows is None and bool(node.location)
    return is_followed and (node.definition_hash is None or lacks_size)


def take(workspace: Workspace, side: compat.Connection, found: Mapping[Node, LiveRelation]) -> None:
    """Complete some nodes' fingerprints from the live catalog."""
    uncounted = {}
    for node, live in found.items():
        node.definition_hash = node.definition_hash or live.definition_hash
        if node.stored_rows is None and live.stored_rows is not None and node.location:
            node.stored_rows = live.stored_rows
            if node.seen_built and node.written_us == node.built_us:
                node.row_count = live.stored_rows  # nothing was deleted from it yet
            elif live_relations.is_local_file(live.relation):
                uncounted[node] = live
        workspace.save(node)
    counts = live_relations.count_rows(side, list(uncounted.values()))
    for node, live in uncounted.items():
        node.row_count = counts.get(live.relation)
