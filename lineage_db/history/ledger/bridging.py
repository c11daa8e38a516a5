"""Skips a node that is no endpoint: a -> tmp -> b becomes a -> b, columns and gaps too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from lineage_db.history.ledger import fields
from lineage_db.history.records import POSSIBLE, Edge, GapRecord, StoredFlow, StoredSteering
from lineage_db.model import Subtype


def bridge(inputs: list[Edge], gaps: list[GapRecord], output: Edge) -> tuple[list[Edge], list[GapRecord]]:
    """What `output` comes to without its source, given that source's `inputs` and `gaps`."""
    inner = [edge for edge in inputs if edge.source_lineage_key == edge.target_lineage_key]
    direct, output = output, _through_own_columns(inner, output)
    read = {flow["source_id"]: flow["target_id"] for flow in output.column_flows}
    steered = {steering["column_id"] for steering in output.steering_columns}
    carried = [
        replace(gap, object_id=output.target_lineage_key, column_id=column_id)
        for gap in gaps
        for column_id in _columns_hit(gap, output, gap.column_id in read, gap.column_id in steered)
    ]
    # A possible source stands behind the gaps, so it is left out where only traced columns are read.
    is_traced = bool(gaps) and not carried and output.origin != POSSIBLE
    by_source: dict[tuple[str, int | None, bool], list[Edge]] = defaultdict(list)
    for edge in inputs:
        if edge not in inner and not (is_traced and edge.origin == POSSIBLE):
            by_source[edge.source_lineage_key, edge.source_build, edge.origin == POSSIBLE].append(edge)
    joined = [_joined(group, output) for group in by_source.values()]
    for edge, group in zip(joined, by_source.values(), strict=True):
        edge.field_flows = [] if edge.origin == POSSIBLE else fields.bridged(group, inner, direct)
    return joined, carried


def _columns_hit(gap: GapRecord, output: Edge, is_read: bool, steers: bool) -> list[str | None]:
    if is_read:
        return [flow["target_id"] for flow in output.column_flows if flow["source_id"] == gap.column_id]
    return [None] if steers or gap.column_id is None else []


def _joined(inputs: list[Edge], output: Edge) -> Edge:
    output = replace(
        output, source_lineage_key=inputs[0].source_lineage_key, source_build=inputs[0].source_build
    )
    if POSSIBLE in (inputs[0].origin, output.origin):
        return replace(
            output,
            origin=POSSIBLE,
            column_flows=[],
            steering_columns=[],
            written_columns=[],
            counted_columns=[],
        )
    flows = [flow for edge in inputs for flow in _flows(edge.column_flows, output.column_flows)]
    steering = [column for edge in inputs for column in _steering(edge, output)]
    # A source with no columns, such as a file of unknown shape, still feeds whatever reads the node.
    feeds = any(not edge.indirect and not edge.column_flows for edge in inputs)
    gives_rows = any(not edge.indirect for edge in inputs)
    counted = [*_counts_read(inputs, output), *(output.counted_columns if gives_rows else ())]
    written = {*output.written_columns, *(flow["target_id"] for flow in output.column_flows)}
    return replace(
        output,
        column_flows=flows,
        counted_columns=counted,
        steering_columns=steering,
        written_columns=sorted(written),
        indirect=output.indirect
        or not (flows or feeds or counted or (gives_rows and not output.column_flows)),
    )


def _counts_read(inputs: list[Edge], output: Edge) -> list[str]:
    """The columns of `output` that are made from the row counts which `inputs` wrote."""
    counts = {column_id for edge in inputs for column_id in edge.counted_columns}
    return [flow["target_id"] for flow in output.column_flows if flow["source_id"] in counts]


def _through_own_columns(inner: list[Edge], output: Edge) -> Edge:
    """Extend `output` back over the flows between its source's own columns."""
    flows = {_key(flow): flow for flow in output.column_flows}
    own = [flow for edge in inner for flow in edge.column_flows]
    while found := [flow for flow in _flows(own, flows.values()) if _key(flow) not in flows]:
        flows.update((_key(flow), flow) for flow in found)
    output = replace(output, column_flows=list(flows.values()))
    steering = [column for edge in inner for column in _steering(edge, output)]
    counted = output.counted_columns + _counts_read(inner, output)
    return replace(output, steering_columns=output.steering_columns + steering, counted_columns=counted)


def _flows(first: Iterable[StoredFlow], second: Iterable[StoredFlow]) -> list[StoredFlow]:
    onward: dict[str, list[StoredFlow]] = defaultdict(list)
    for flow in second:
        onward[flow["source_id"]].append(flow)
    return [
        StoredFlow(
            source_id=a["source_id"],
            target_id=b["target_id"],
            subtype=a["subtype"] and b["subtype"] and Subtype(a["subtype"]).then(Subtype(b["subtype"])),
            masking=a["masking"] or b["masking"],
            expression=b["expression"] or a["expression"],
        )
        for a in first
        for b in onward.get(a["target_id"], ())
    ]


def _steering(edge: Edge, output: Edge) -> list[StoredSteering]:
    """What steered the skipped node, and what made up those of its columns that steer `output`."""
    behind = [
        StoredSteering(column_id=flow["source_id"], subtype=steering["subtype"])
        for steering in output.steering_columns
        for flow in edge.column_flows
        if flow["target_id"] == steering["column_id"]
    ]
    return edge.steering_columns + behind


def _key(flow: StoredFlow) -> tuple[object, ...]:
    return flow["source_id"], flow["target_id"], flow["subtype"], flow["masking"]
