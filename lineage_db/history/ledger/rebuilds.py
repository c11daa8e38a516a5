"""Makes two nodes one: an object that took a dropped object's name is its next build.

dbt and ibis build under a throw-away name and rename it into place. The older node's id survives, so
such a rebuild adds no rows.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from lineage_db.history.ledger import annotation, columns, edges, logic, periods
from lineage_db.history.ledger.bridging import bridge
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import Edge, GapRecord, Node, Run
from lineage_db.model import Column, LineageKind
from lineage_db.text.names import fold

_TAKEN_OVER = [
    "address",
    "container",
    "binding",
    "namespace",
    "catalog_name",
    "catalog_type",
    "location",
    "schema_path",
    "object_name",
    "domain",
    "written_us",
    "dropped_us",
    "depends_on",
    "definition_hash",
    "statement_hash",
    "stored_rows",
    "row_count",
    "seen_built",
]


def absorb(workspace: Workspace, old: Node, new: Node, left_us: int, *, is_same_build: bool) -> None:
    """`old` left the name at `left_us`, and `new` holds it now. A view may be the same build again."""
    since_us = max(new.names[-1]["began_us"], left_us)
    old_inputs = [replace(edge) for edge in edges.current_inputs(workspace, old)]
    old_gaps = workspace.gaps_of(old)
    edges.end_inputs(workspace, old, left_us)

    periods.forget_after(old.names, left_us)
    periods.begin(old.names, since_us, new.object_name)
    for name in _TAKEN_OVER:
        setattr(old, name, getattr(new, name))
    if not is_same_build:
        old.build, old.built_us = old.build + 1, new.built_us
    old.vacated = []
    ids = _take_columns(old, new, since_us)
    workspace.save(old)
    logic.hand_over(workspace, new, old, ids, since_us, is_respelled=is_same_build)

    for edge in _take(workspace, workspace.edges_into(new)):
        moved = replace(edges.with_columns(edge, ids), target_lineage_key=old.record_key)
        moved.target_build = edge.target_build and old.build
        found: list[Edge] = [moved]
        gaps: list[GapRecord] = []
        if edge.source_lineage_key == new.record_key:
            moved.source_lineage_key, moved.source_build = old.record_key, old.build
        elif edge.source_lineage_key == old.record_key:  # it was built from what it replaces
            found, gaps = bridge(old_inputs, old_gaps, moved)
        for gap in gaps:
            edges.add_gap(workspace, gap)
        for each in found:
            edges.add(workspace, each, max(since_us, edge.periods[-1]["began_us"]))
    move_outputs(workspace, new, old, ids)


def move_outputs(workspace: Workspace, node: Node, survivor: Node, ids: Mapping[str, str]) -> None:
    """Hand a node's readers, gaps and runs to another, and delete it."""
    for edge in _take(workspace, workspace.edges_out_of(node)):
        if edge.target_lineage_key != survivor.record_key:
            moved = replace(edges.with_columns(edge, ids), source_lineage_key=survivor.record_key)
            if edge.source_build and edge.lineage_kind != LineageKind.CREATE_VIEW:
                moved.source_build = survivor.build if edge.source_build == node.build else survivor.build - 1
            edges.add(workspace, moved, edge.periods[-1]["began_us"])
    for gap in workspace.gaps_of(node):
        workspace.delete(gap)
        column_id = gap.column_id and ids.get(gap.column_id)
        edges.add_gap(workspace, replace(gap, object_id=survivor.record_key, column_id=column_id))
    for run in workspace.held(Run):
        for keys in (run.inputs, run.outputs):
            if node.record_key in keys:
                keys[:] = dict.fromkeys(
                    survivor.record_key if key == node.record_key else key for key in keys
                )
                workspace.save(run)
    survivor.annotations = annotation.merged(survivor, node, ids)
    workspace.delete(node)


def _take(workspace: Workspace, found: list[Edge]) -> list[Edge]:
    """Delete edges, and return those that have not ended."""
    for edge in found:
        workspace.delete(edge)
    return [edge for edge in found if edge.ended_us is None]


def _take_columns(old: Node, new: Node, since_us: int) -> dict[str, str]:
    """Give `old` the columns of `new`, matched by name. Returns the ids that change."""
    shown = columns.present(new).values()
    columns.replace_all(old, [Column(c["name"], type=c["type"]) for c in shown], since_us, retire=False)
    kept = columns.ids(old)
    ids = {column["column_id"]: kept[fold(column["name"])] for column in shown}
    old.columns += [column for column in new.columns if column["position"] is None]
    return ids
