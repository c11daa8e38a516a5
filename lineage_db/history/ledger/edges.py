"""Adds edges and gaps to their targets, and ends them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from lineage_db.history.ids import derive
from lineage_db.history.ledger import fields, past_statements, periods
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import (
    POSSIBLE,
    Edge,
    GapRecord,
    Node,
    Period,
    StoredField,
    StoredFlow,
    StoredSteering,
)
from lineage_db.model import Source
from lineage_db.text.names import fold


def add(workspace: Workspace, edge: Edge, began_us: int, unknown_for_us: int = 0) -> None:
    """Record an edge. If it is known already, only its payload, builds and periods move.

    `unknown_for_us` is that of the event.
    """
    normalize(edge)
    if edge.source_lineage_key == edge.target_lineage_key and not (
        edge.column_flows or edge.steering_columns or edge.counted_columns or edge.field_flows
    ):
        return
    workspace.load_inputs([workspace.node(edge.target_lineage_key)])
    known = workspace.peek(Edge, edge.record_key)
    if known and (known.ended_us is not None or known.event_us <= edge.event_us):
        past_statements.supersede(workspace, known, edge, max(began_us, edge.event_us), unknown_for_us)
    if known is None:
        edge.logic_us, edge.text_us = max(edge.logic_us or 0, began_us), max(edge.text_us or 0, began_us)
        edge.periods = [Period(began_us=began_us, ended_us=None, resumed=False)]
    elif known.ended_us is None:
        edge.periods = known.periods
        edge.periods[0]["began_us"] = min(edge.periods[0]["began_us"], began_us)
        source_build = known.source_build and edge.source_build and max(known.source_build, edge.source_build)
        edge = replace(known if known.event_us > edge.event_us else edge, source_build=source_build)
    else:
        edge.periods = known.periods
        periods.begin(edge.periods, began_us, resumed=_merely_resumes(workspace, known, edge, began_us))
    edge.ended_us = None
    workspace.save(edge)


def end(workspace: Workspace, edge: Edge, time_us: int) -> None:
    if edge.ended_us is None:
        periods.end(edge.periods, time_us)
        edge.ended_us = edge.periods[-1]["ended_us"]
        workspace.save(edge)


def resume(workspace: Workspace, edge: Edge, time_us: int) -> None:
    periods.begin(edge.periods, time_us)
    edge.ended_us = None
    workspace.save(edge)


def end_inputs(workspace: Workspace, node: Node, time_us: int) -> None:
    """End what statements put into the node's current build. Reported lineage belongs to no build."""
    for edge in workspace.edges_into(node):
        if edge.scope is None:
            end(workspace, edge, time_us)
    for gap in workspace.gaps_of(node):
        if gap.scope is None:
            workspace.delete(gap)


def current_inputs(workspace: Workspace, node: Node) -> list[Edge]:
    return [edge for edge in workspace.edges_into(node) if edge.ended_us is None and edge.scope is None]


def add_gap(workspace: Workspace, gap: GapRecord) -> None:
    gap.record_key = derive(gap.code, gap.message, gap.object_id, gap.column_id, gap.scope)
    workspace.save(gap)


def set_columns(
    edge: Edge, source: Source, source_ids: Mapping[str, str], target_ids: Mapping[str, str]
) -> None:
    """Put into an edge what a statement took from one source. The ids are by folded name."""
    edge.indirect = source.indirect
    edge.counted_columns = [target_ids[fold(column.name)] for column in source.counted]
    edge.column_flows = [
        StoredFlow(
            source_id=source_ids[fold(flow.source.name)],
            target_id=target_ids[fold(flow.target.name)],
            subtype=flow.subtype,
            masking=flow.masking,
            expression=flow.expression,
        )
        for flow in source.columns
    ]
    edge.steering_columns = [
        StoredSteering(column_id=source_ids[fold(steering.column.name)], subtype=steering.subtype)
        for steering in source.steering
    ]
    edge.field_flows = fields.of_source(source, source_ids, target_ids)


def with_columns(edge: Edge, ids: Mapping[str, str]) -> Edge:
    """A copy in which some columns have other ids."""

    def new(column_id: str) -> str:
        return ids.get(column_id, column_id)

    flows: list[StoredFlow] = [
        {**flow, "source_id": new(flow["source_id"]), "target_id": new(flow["target_id"])}
        for flow in edge.column_flows
    ]
    steering = [
        StoredSteering(column_id=new(s["column_id"]), subtype=s["subtype"]) for s in edge.steering_columns
    ]
    written, counted = list(map(new, edge.written_columns)), list(map(new, edge.counted_columns))
    routes: list[StoredField] = [
        {
            **flow,
            "source_id": new(flow["source_id"]),
            "target_id": flow["target_id"] and new(flow["target_id"]),
        }
        for flow in edge.field_flows
    ]
    return replace(
        edge,
        column_flows=flows,
        steering_columns=steering,
        written_columns=written,
        counted_columns=counted,
        field_flows=routes,
    )


def _merely_resumes(workspace: Workspace, known: Edge, edge: Edge, began_us: int) -> bool:
    """Whether the target was only rebuilt since `known` ended, not built some other way."""
    skipped_a_build = (edge.target_build or 0) - (known.target_build or 0) > 1
    since = known.ended_us or 0
    siblings = workspace.edges_into(workspace.node(edge.target_lineage_key)) if since < began_us else []
    return not skipped_a_build and not any(
        other.ended_us is not None and other.periods[-1]["began_us"] >= since for other in siblings
    )


def normalize(edge: Edge) -> None:
    """Put the columns in one order, each once, and derive the keys from them."""
    flows: dict[tuple[str, str, str], StoredFlow] = {}
    for flow in edge.column_flows:
        key = (flow["source_id"], flow["target_id"], flow["subtype"] or "")
        if key[0] != key[1] and (key not in flows or not flow["masking"]):  # one clear path unmasks it
            flows[key] = flow
    steering = {(s["column_id"], s["subtype"]): s for s in edge.steering_columns if edge.written_columns}
    edge.column_flows = [flows[key] for key in sorted(flows)]
    edge.steering_columns = [steering[key] for key in sorted(steering)]
    edge.written_columns = sorted(set(edge.written_columns)) if steering else []
    mapping = [(*key, flows[key]["masking"]) for key in sorted(flows)]
    reporter = edge.scope and (edge.scope, edge.origin, edge.confidence, edge.job_namespace, edge.job_name)
    edge.counted_columns = sorted(set(edge.counted_columns))
    edge.field_flows = fields.normalized(edge)
    # What format 1 did not have counts only where it is used, so that its edges keep their keys.
    routes = [sorted(flow.items()) for flow in edge.field_flows]
    newer = filter(None, (edge.counted_columns, edge.origin == POSSIBLE and POSSIBLE, routes))
    edge.column_lineage_hash = derive(
        mapping, sorted(steering), edge.written_columns, edge.indirect, reporter, *newer
    )
    keys = (edge.source_lineage_key, edge.target_lineage_key, edge.lineage_kind, edge.column_lineage_hash)
    edge.record_key = derive(*keys)
