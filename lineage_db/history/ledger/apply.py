"""Applies events to a nodes, one action at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import duckdb

from lineage_db.errors import describe, warn
from lineage_db.history import events
from lineage_db.history.events import Action, Event
from lineage_db.history.ledger import (
    addresses,
    annotation,
    columns,
    edges,
    fields,
    fingerprints,
    name_changes,
    runs,
)
from lineage_db.history.ledger.faults import FAULTS
from lineage_db.history.ledger.nodes import Nodes
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Edge, Node, Run
from lineage_db.model import Column, Gap, ObjectKind, QueryLineage, Relation, Target
from lineage_db.text import field_paths
from lineage_db.text.names import fold, literal

_UNPLACED = Gap("INTERNAL_ERROR", "a statement could not be recorded")


def apply_events(nodes: Nodes, batch: Sequence[Event]) -> None:
    """Call it first in a transaction. An action that cannot be applied becomes a gap, and holds up no other.

    Such an action may be half applied, so the batch then starts again with the gap in its place.
    """
    steps = [(event, action) for event in batch for action in event.actions]
    while failures := _attempt(nodes, steps):
        nodes.discard_changes()
        for position, error in failures.items():
            event, action = steps[position]
            steps[position] = replace(event, sql=None, job=None), _gap_for(action, error)
    name_changes.forget_undone(nodes)


def _attempt(nodes: Nodes, steps: Sequence[tuple[Event, Action]]) -> dict[int, Exception]:
    """Returns the errors, by position."""
    try:
        _prefetch(nodes, steps)
    except FAULTS as error:
        _recover(nodes, "could not load a batch's records together", error)
        nodes.discard_changes()
    failures: dict[int, Exception] = {}
    for position, (event, action) in enumerate(steps):
        try:
            _apply(nodes, event, action)
        except FAULTS as error:
            if isinstance(action, events.Missed) and action.gap == _UNPLACED:
                raise
            _recover(nodes, f"could not record a statement of kind {event.query_kind}", error)
            failures[position] = error
    return failures


def _recover(nodes: Nodes, message: str, error: Exception) -> None:
    warn(message, error)
    if isinstance(
        error, duckdb.Error
    ):  # it may have aborted the transaction, in which nothing is written yet
        nodes.store.run("ROLLBACK; BEGIN")


def _gap_for(action: Action, error: Exception) -> Action:
    """A gap on each target, whose new build starts all the same; or else one on no object."""
    if isinstance(action, events.Wrote) and action.lineage.targets:
        targets = tuple(Target(t.relation, replaces=t.replaces) for t in action.lineage.targets)
        if targets != action.lineage.targets or not _is_ours(action.lineage.gaps):
            gaps = tuple(Gap("INTERNAL_ERROR", describe(error), target.relation) for target in targets)
            return events.Wrote(QueryLineage(action.lineage.kind, targets, gaps))
    if isinstance(action, events.Missed):
        return events.Missed(_UNPLACED)
    return events.Missed(Gap("INTERNAL_ERROR", describe(error)))


def _is_ours(gaps: Sequence[Gap]) -> bool:
    return bool(gaps) and all(gap.code == "INTERNAL_ERROR" for gap in gaps)


def _apply(nodes: Nodes, event: Event, action: Action) -> None:
    if isinstance(action, events.Saved):
        nodes.save_whole(action.table, action.key, action.fields)
        return
    writer, time_us = Writer(nodes, event), event.time_us
    match action:
        case events.Wrote():
            writer.write(action.lineage, action.depends_on, action.statement_hash)
        case events.Reported():
            Writer(nodes, event, action).write(action.lineage)
        case events.Missed():
            writer.note(action.gap)
        case events.Dropped():
            nodes.drop(nodes.existing(action.relation, event.origin, time_us), time_us)
        case events.Renamed():
            node = nodes.existing(action.relation, event.origin, time_us)
            nodes.rename(node, replace(action.relation, name=action.new_name), event.origin, time_us)
        case events.ColumnRenamed() | events.Altered():
            _alter(writer, action)
        case events.ContainerDropped():
            path = [fold(part) for part in action.within.parts[1:]]
            for node in _contained(nodes, action.within, event):
                if node.dropped_us is None and list(map(fold, node.schema_path[: len(path)])) == path:
                    nodes.drop(node, time_us)
        case events.Attached():
            for node in _contained(nodes, action.within, event):
                if node.catalog_name != action.within.catalog:
                    node.catalog_name = action.within.catalog
                    nodes.save(node)
        case events.MacroChanged():
            nodes.changed_names[fold(action.name)] = time_us
            nodes.changed_macros.add(fold(action.name))
        case events.RunEnded():
            runs.end(nodes, event, writer.query_id, action)
        case events.Measured():
            fingerprints.compare(writer, action)
        case events.Retracted():
            for record in nodes.reported_under(action.scope):
                if isinstance(record, Edge):
                    edges.end(nodes, record, time_us)
                else:
                    nodes.delete(record)


def _alter(writer: Writer, action: events.ColumnRenamed | events.Altered) -> None:
    time_us = writer.time_us
    node = writer.nodes.existing(action.relation, writer.event.origin, time_us)
    writer.nodes.note_change(node, time_us)
    before = {name: column["type"] for name, column in columns.present(node).items()}
    if isinstance(action, events.ColumnRenamed):
        columns.rename(node, action.old_name, action.new_name, time_us)
    if action.relation.columns is not None:
        _follow_renamed_field(writer.nodes, node, action.relation.columns)
        columns.replace_all(node, action.relation.columns, time_us, retire=True)
    after = columns.present(node)
    if isinstance(action, events.ColumnRenamed):
        unexplained = (before.keys() ^ after.keys()) - {fold(action.old_name), fold(action.new_name)}
    else:
        unexplained = before.keys() - after.keys() - {fold(action.dropped_column or "")}
        node.stored_rows = node.row_count = None  # DuckDB may have written its rows anew
    if before and unexplained:
        writer.note_on(node, "OUTSIDE_CHANGE", "its columns were changed by another tool")
    if retyped := [
        Column(c["name"]) for name, c in after.items() if before.get(name) not in (None, c["type"])
    ]:
        writer.note_types(node, retyped)
    node.definition_hash = None


def _follow_renamed_field(nodes: Nodes, node: Node, after: Iterable[Column]) -> None:
    """ALTER TABLE can rename a field of a struct. Its flows and tags then go with it."""
    stored = columns.present(node)
    for column in after:
        known = stored.get(fold(column.name))
        if known is None or known["type"] == column.type:
            continue
        paths = field_paths.renamed(known["type"] or "", column.type or "")
        if paths is None:
            continue
        for edge in dict.fromkeys((*nodes.edges_into(node), *nodes.edges_out_of(node))):
            edge.field_flows = fields.with_renamed_field(edge, known["column_id"], *paths)
            nodes.save(edge)
        annotation.move_field(nodes, node, known["column_id"], *paths)


def _contained(nodes: Nodes, within: Relation, event: Event) -> list[Node]:
    container = addresses.place(within, event.origin).container
    found = nodes.find(Node, f"container = {literal(container)}")
    return [node for node in found if node.container == container]


def _prefetch(nodes: Nodes, steps: Sequence[tuple[Event, Action]]) -> None:
    """Load in a few queries what the batch would otherwise load one by one."""
    used = [(relation, event, role) for event, action in steps for relation, role in _relations(action)]
    named = [(addresses.place(relation, event.origin).address, role) for relation, event, role in used]
    files = [relation.name for relation, _, _ in used if relation.kind == ObjectKind.STAGE]
    nodes.load_addresses((address for address, _ in named), files)
    known = [(node, role) for address, role in dict.fromkeys(named) for node in nodes.nodes_at(address)]
    nodes.load_inputs(node for node, role in known if role != "read" or node.domain == ObjectKind.STAGE)
    nodes.load_outputs(node for node, role in known if role == "moved")
    nodes.load_scopes(action.scope for _, action in steps if isinstance(action, events.Retracted))
    nodes.load_keys(Run, filter(None, (runs.run_key(event) for event, _ in steps)))


def _relations(action: Action) -> Iterator[tuple[Relation, str]]:
    if isinstance(action, events.Wrote | events.Reported):
        for target in action.lineage.targets:
            yield (
                target.relation,
                "written" if target.sources or target.possible or target.replaces else "read",
            )
            yield from ((source.relation, "read") for source in target.sources)
            yield from ((relation, "read") for relation in target.possible)
    elif isinstance(action, events.Renamed):
        yield action.relation, "moved"
        yield replace(action.relation, name=action.new_name), "moved"
    elif isinstance(action, events.Dropped | events.Altered | events.ColumnRenamed):
        yield action.relation, "read"
