"""Tells which names mean something else after a batch's events than before them.

A pipeline that runs again drops, builds and renames its tables, and ends where it began. The views over
those tables then need no planning, which is most of what a flush could cost.
"""

from __future__ import annotations

from collections import defaultdict

from lineage_db.history.ledger import edges
from lineage_db.history.ledger.nodes import NameChange, Nodes
from lineage_db.history.records import Node


def forget_undone(nodes: Nodes) -> None:
    """Take the names that are as they were out of `changed_names`, and resume the edges into their views."""
    by_address: dict[str, list[NameChange]] = defaultdict(list)
    for change in nodes.name_changes:
        by_address[change.address].append(change)
    planned: dict[str, list[int]] = defaultdict(list)
    for node, time_us in nodes.planned_us.items():
        for name in node.depends_on:
            planned[name].append(time_us)
    lasting = set(nodes.changed_macros)
    for address, changes in by_address.items():
        name, now = changes[0].name, nodes.meaning_at(address)
        if any(_meaning_after(changes, time_us, now) != now for time_us in (0, *planned[name])):
            lasting.add(name)
    for name in {change.name for change in nodes.name_changes} - lasting:
        nodes.changed_names.pop(name, None)
    for edge, address, ended_us in nodes.interrupted_edges:
        source = nodes.holder(address)
        if source and source.record_key == edge.source_lineage_key and edge.ended_us == ended_us:
            view = nodes.get(Node, edge.target_lineage_key)
            if view and view.build == edge.target_build and edge in nodes.edges_into(view):
                edges.resume(nodes, edge, source.names[-1]["began_us"])
    nodes.name_changes.clear()
    nodes.interrupted_edges.clear()


def _meaning_after(changes: list[NameChange], time_us: int, now: object) -> object:
    """What the address meant once the event at `time_us` was applied."""
    return next((change.before for change in changes if change.time_us > time_us), now)
