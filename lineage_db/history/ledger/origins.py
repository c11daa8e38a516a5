"""The gap of a table that we did not see built: it is older than the history, or another tool made it."""

from __future__ import annotations

from lineage_db.history.ledger import addresses, annotation, edges
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import POSSIBLE, Edge, GapRecord, Node
from lineage_db.model import LineageKind, ObjectKind

UNKNOWN_ORIGIN = "UNKNOWN_ORIGIN"
_MESSAGE = "it is older than the history, or another tool made it, so its sources are not known"


def mark_unknown(workspace: Workspace, node: Node, time_us: int) -> None:
    """We did not see the node's current build made. Only a table in a catalog gets the gap for that."""
    node.seen_built = False
    workspace.save(node)
    if _can_be_unknown(node):
        gap = GapRecord("", UNKNOWN_ORIGIN, _MESSAGE, node.record_key, None, None, time_us)
        edges.add_gap(workspace, gap)


def forget_dropped(workspace: Workspace, node: Node) -> None:
    """The origin of a dropped table matters only to what was made from it."""
    if not node.seen_built and _can_be_unknown(node) and not workspace.edges_out_of(node):
        clear(workspace, node)


def clear(workspace: Workspace, node: Node) -> None:
    for gap in workspace.gaps_of(node):
        if gap.code == UNKNOWN_ORIGIN:
            workspace.delete(gap)


def update_gaps(workspace: Workspace) -> None:
    """End the gap where the batch brought a source mark or reported lineage; restore it where those went."""
    reported = {edge.target_lineage_key for edge in workspace.saved(Edge) if _is_reported(edge)}
    workspace.load_keys(Node, reported)
    touched = (*workspace.saved(Node), *filter(None, (workspace.get(Node, key) for key in reported)))
    nodes = [
        node
        for node in dict.fromkeys(touched)
        if _can_be_unknown(node) and node.dropped_us is None
        if node.seen_built is False or node.record_key in reported or annotation.is_source(node)
    ]
    workspace.load_inputs(nodes)
    for node in nodes:
        ended = _explained_codes(workspace, node)
        gaps = workspace.gaps_of(node)
        for gap in gaps:
            if gap.code in ended:
                workspace.delete(gap)
        if not ended and node.seen_built is False and all(gap.code != UNKNOWN_ORIGIN for gap in gaps):
            mark_unknown(workspace, node, node.built_us or 0)


def judge_upgraded(workspace: Workspace, node: Node) -> None:
    """Format 1 did not store whether a build was seen, so tell it from how the node came to be recorded."""
    if not _can_be_unknown(node) or _was_seen_built(workspace, node):
        node.seen_built = True
        workspace.save(node)
    else:
        mark_unknown(workspace, node, node.built_us or 0)


def _was_seen_built(workspace: Workspace, node: Node) -> bool:
    if node.written_us is None:
        return False
    if node.build > 1:
        return True
    # The statement that first named it created it, unless it read it, appended to it or gave no columns.
    used = [e for e in workspace.edges_into(node) if e.lineage_kind == LineageKind.DML]
    used += [
        edge
        for edge in workspace.edges_out_of(node)
        if edge.lineage_kind != LineageKind.CREATE_VIEW
        or workspace.node(edge.target_lineage_key).names[0]["began_us"] == node.built_us
    ]
    had_columns = any(column["names"][0]["began_us"] == node.built_us for column in node.columns)
    return had_columns and all(edge.periods[0]["began_us"] != node.built_us for edge in used)


def _explained_codes(workspace: Workspace, node: Node) -> tuple[str, ...]:
    if annotation.is_source(node):
        return UNKNOWN_ORIGIN, "OUTSIDE_CHANGE"
    if any(edge.ended_us is None and _is_reported(edge) for edge in workspace.edges_into(node)):
        return (UNKNOWN_ORIGIN,)
    return ()


def _is_reported(edge: Edge) -> bool:
    return edge.target_build is None and edge.origin != POSSIBLE


def _can_be_unknown(node: Node) -> bool:
    return node.domain == ObjectKind.TABLE and node.binding != addresses.NAME and not node.transient
