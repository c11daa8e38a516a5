"""Applies events to a workspace, one action at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lineage_db.errors import describe, warn
from lineage_db.history import events
from lineage_db.history.events import Action, Event
from lineage_db.history.ledger import addresses, columns, edges
from lineage_db.history.ledger.nodes import Nodes
from lineage_db.history.ledger.writes import Writer, run_key
from lineage_db.history.records import Edge, Node, Run
from lineage_db.model import Relation
from lineage_db.text.names import fold, literal


def apply_events(nodes: Nodes, batch: Sequence[Event]) -> None:
    _prefetch(nodes, batch)
    for event in batch:
        for action in event.actions:
            try:
                _apply(nodes, event, action)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                # One event that we cannot make sense of must not hold up all later ones.
                warn(f"could not record a statement of kind {event.query_kind}", error)
                Writer(nodes, event).note_on(None, "INTERNAL_ERROR", describe(error))


def _apply(nodes: Nodes, event: Event, action: Action) -> None:
    if isinstance(action, events.Saved):
        nodes.workspace.save_whole(action.table, action.key, action.fields)
        return
    writer, workspace, time_us = Writer(nodes, event), nodes.workspace, event.time_us
    match action:
        case events.Wrote():
            writer.write(action.lineage, action.depends_on)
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
                    workspace.save(node)
        case events.MacroChanged():
            nodes.changed_names[fold(action.name)] = time_us
        case events.Retracted():
            for record in workspace.reported_under(action.scope):
                if isinstance(record, Edge):
                    edges.end(workspace, record, time_us)
                else:
                    workspace.delete(record)


def _alter(writer: Writer, action: events.ColumnRenamed | events.Altered) -> None:
    time_us = writer.time_us
    node = writer.nodes.existing(action.relation, writer.event.origin, time_us)
    before = set(columns.present(node))
    if isinstance(action, events.ColumnRenamed):
        columns.rename(node, action.old_name, action.new_name, time_us)
    if action.relation.columns is not None:
        columns.replace_all(node, action.relation.columns, time_us, retire=True)
    if isinstance(action, events.ColumnRenamed):
        expected = {fold(action.old_name), fold(action.new_name)}
        unexplained = (before ^ set(columns.present(node))) - expected
    else:
        unexplained = before - set(columns.present(node)) - {fold(action.dropped_column or "")}
    if before and unexplained:
        writer.note_on(node, "OUTSIDE_CHANGE", "its columns were changed by another tool")
    writer.nodes.note_change(node, time_us)


def _contained(nodes: Nodes, within: Relation, event: Event) -> list[Node]:
    container = addresses.place(within, event.origin).container
    found = nodes.workspace.find(Node, f"container = {literal(container)}")
    return [node for node in found if node.container == container]


def _prefetch(nodes: Nodes, batch: Sequence[Event]) -> None:
    """Load in a few queries what the batch would otherwise load one by one."""
    workspace = nodes.workspace
    named = [
        (addresses.place(relation, event.origin).address, role)
        for event in batch
        for action in event.actions
        for relation, role in _relations(action)
    ]
    workspace.load_addresses(address for address, _ in named)
    workspace.load_inputs(
        node for address, role in named if role != "read" for node in workspace.nodes_at(address)
    )
    workspace.load_outputs(
        node for address, role in named if role == "moved" for node in workspace.nodes_at(address)
    )
    actions = (action for event in batch for action in event.actions)
    workspace.load_scopes(action.scope for action in actions if isinstance(action, events.Retracted))
    workspace.load_keys(Run, filter(None, map(run_key, batch)))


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
