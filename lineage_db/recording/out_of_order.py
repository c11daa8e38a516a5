"""Applies events that may have been overtaken by those of other writers.

A DuckDB table has one writer, whose events come in order. A file or an external table has many: one
host's write may arrive after another's read of it, or after its next write. Such events are put where
their times say, so that the order of arrival does not decide which edges are current.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lineage_db.history.events import Action, Dropped, Event, Wrote
from lineage_db.history.ledger import addresses, file_links, periods, stages
from lineage_db.history.ledger.apply import apply_events
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Edge, Node
from lineage_db.history.store import literals
from lineage_db.model import LineageKind, ObjectKind, Relation

#: Clocks are not exact, so an edge is hidden only for being earlier than a build by more than this.
TOLERANCE_US = 1_000_000
_COMMON = (addresses.NAME, addresses.CATALOG)


def apply_in_their_place(batch: Batch, events: Sequence[Event]) -> None:
    written = {
        address: relation
        for event in events
        for action in event.actions
        for relation in _changed_by(action)
        if (address := _common_address(batch, relation, event))
    }
    batch.load_addresses(written)
    before = {address: node for address in written if (node := batch.holder(address))}
    batch.load_inputs(before.values())
    made = {address: made_us(node, batch.edges_into(node)) for address, node in before.items()}
    inputs = [edge for node in before.values() for edge in batch.edges_into(node) if not edge.ended_us]
    if any(time_us > events[0].time_us for time_us in made.values()):
        events = [_without_superseded(batch, event, made) for event in events]
    apply_events(batch, events)
    for edge in inputs:
        _reopen_if_later(batch, edge)
    if holders := [node for address in written if (node := batch.holder(address))]:
        files = [node for node in holders if node.domain == ObjectKind.STAGE]
        file_links.link_readers(batch, files, events[0].origin, events[-1].time_us)
        keys = literals(node.record_key for node in holders)
        batch.find(Edge, f"source_lineage_key IN ({keys}) AND event_us >= {events[0].time_us}")
    _match_reads_to_builds(batch)


def made_us(node: Node, inputs: Sequence[Edge]) -> int:
    """When a statement made the node's current build; 0 if it was only found, or added to."""
    is_file = node.domain == ObjectKind.STAGE and "." in node.object_name.rpartition("/")[2]
    is_made = node.build > 1 or is_file or any(edge.lineage_kind == LineageKind.CTAS for edge in inputs)
    is_folded = node.namespace == addresses.STAGE_NAMESPACE
    return (node.built_us or 0) if node.written_us and is_made and not is_folded else 0


def _changed_by(action: Action) -> Iterator[Relation]:
    if isinstance(action, Wrote):
        yield from (target.relation for target in action.lineage.targets)
    elif isinstance(action, Dropped):
        yield action.relation


def _common_address(batch: Batch, relation: Relation, event: Event) -> str | None:
    """None for an object that only one process can write."""
    if relation.catalog and relation.catalog_type == "duckdb":
        return None
    return addresses.place(stages.folded(batch, relation), event.origin).address


def _without_superseded(batch: Batch, event: Event, made: dict[str, int]) -> Event:
    """Leave out what the event did to a build that has been replaced since."""

    def is_superseded(relation: Relation | None, margin_us: int) -> bool:
        address = relation and _common_address(batch, relation, event)
        return made.get(address or "", 0) > event.time_us + margin_us

    actions: list[Action] = []
    for action in event.actions:
        if isinstance(action, Wrote):
            lineage = action.lineage
            gone = [
                target.relation
                for target in lineage.targets
                if is_superseded(target.relation, 0 if target.replaces else TOLERANCE_US)
            ]
            targets = tuple(target for target in lineage.targets if target.relation not in gone)
            gaps = tuple(gap for gap in lineage.gaps if gap.relation not in gone)
            actions.append(replace(action, lineage=replace(lineage, targets=targets, gaps=gaps)))
        elif not (isinstance(action, Dropped) and is_superseded(action.relation, 0)):
            actions.append(action)
    return replace(event, actions=tuple(actions))


def _reopen_if_later(batch: Batch, edge: Edge) -> None:
    """A late rebuild has ended the edge, though it was added after that rebuild."""
    target = batch.get(Node, edge.target_lineage_key)
    is_held = batch.get(Edge, edge.record_key) is edge
    if target and is_held and edge.ended_us and edge.event_us > (target.built_us or 0) and not edge.scope:
        periods.begin(edge.periods, edge.ended_us)
        edge.ended_us, edge.target_build = None, target.build
        batch.save(edge)


def _match_reads_to_builds(batch: Batch) -> None:
    common = {node.record_key: node for node in batch.held(Node) if node.binding in _COMMON}
    for edge in batch.held(Edge) if common else ():
        source = common.get(edge.source_lineage_key)
        if source is None or edge.source_build is None or edge.ended_us:
            continue
        built_us = source.built_us or 0
        if edge.source_build < source.build and edge.event_us > built_us:
            edge.source_build = source.build
            batch.save(edge)
        elif (
            edge.source_build == source.build
            and edge.event_us < built_us - TOLERANCE_US
            and made_us(source, batch.edges_into(source))
        ):
            _count_an_earlier_build(batch, source)
            edge.source_build = source.build - 1
            batch.save(edge)


def _count_an_earlier_build(batch: Batch, node: Node) -> None:
    """What was read before the first recorded write was a build too."""
    if node.build == 1:
        node.build = 2
        batch.save(node)
        for edge in batch.edges_out_of(node):
            if edge.source_build and edge.event_us >= (node.built_us or 0) - TOLERANCE_US:
                edge.source_build = 2
                batch.save(edge)
