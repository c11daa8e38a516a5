"""Copies the history in a DuckDB file to the server, where it joins whatever is there."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from lineage_db.engine.databases import Database
from lineage_db.errors import LineageError
from lineage_db.history import tables
from lineage_db.history.events import Origin
from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses, edges, periods
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Edge, GapRecord, Node
from lineage_db.history.store import Store
from lineage_db.recording.postgres.merge_nodes import NodeMerge, last_changed_us
from lineage_db.recording.recorder import Recorder
from lineage_db.text.files import render


class Pushed(NamedTuple):
    objects: int
    edges: int


def push(source: Recorder, destination: Recorder) -> Pushed:
    """`source` has its history in its own file, and `destination` on the server. It is one transaction."""
    home = source.location.main
    if not source.has_history():
        raise LineageError(f"{home.location} holds no lineage")
    store = source.flush()
    nodes = store.select(Node, "NOT transient")
    keys = {node.record_key for node in nodes}
    found = [e for e in store.select(Edge, "true") if {e.source_lineage_key, e.target_lineage_key} <= keys]
    with destination.edit() as batch:
        renamed = {old: new for node in nodes for old, new in _readdress(node, home, batch.origin).items()}
        renamed |= _join(batch, nodes, found)
        for gap in store.select(GapRecord, "true"):
            if gap.object_id is None or gap.object_id in keys:
                _copy_gap(batch, GapRecord(**_renamed(gap.fields(), renamed)))
        for table in tables.record_tables().keys() - {Node.TABLE, Edge.TABLE, GapRecord.TABLE}:
            _copy_table(store, batch, table, renamed)
        _copy_settings(store.settings(), batch)
    return Pushed(len(nodes), len(found))


def _readdress(node: Node, home: Database, origin: Origin) -> dict[str, str]:
    """Say on which host a DuckDB table is. Returns the change of address."""
    if node.binding == addresses.HOME:
        node.binding, node.location, node.catalog_name = addresses.FILE, home.location, home.alias
    elif node.binding == addresses.MEMORY:
        origin = Origin("", derive(home.location)[:8], None, origin.host)
        node.dropped_us = node.dropped_us or last_changed_us(node)
        periods.end(node.names, node.dropped_us)
    elif node.binding != addresses.FILE:
        return {}
    before, namespace = node.address, addresses.database_namespace(node.location, origin)
    node.address = namespace + before.removeprefix(node.container)
    for left in node.vacated:
        left["address"] = namespace + left["address"].removeprefix(node.container)
    node.namespace = node.container = namespace
    return {before: node.address}


def _join(batch: Batch, nodes: list[Node], found: list[Edge]) -> dict[str, str]:
    """Save the nodes and edges. Returns the ids of objects and columns that are others on the server."""
    ids = _tell_copies_apart(batch, nodes)
    batch.load_keys(Node, ids.values())
    batch.load_addresses(node.address for node in nodes)
    batch.load_inputs(batch.held(Node))
    batch.load_outputs(batch.held(Node))
    inputs, outputs = defaultdict(list), defaultdict(list)
    for edge in found:
        inputs[edge.target_lineage_key].append(edge)
        outputs[edge.source_lineage_key].append(edge)
    for node in nodes:
        key = node.record_key
        ours = Node(**_renamed(node.fields(), ids)) if key in ids else node
        theirs = batch.get(Node, ours.record_key)
        theirs = theirs or (batch.holder(ours.address) if ours.dropped_us is None else None)
        if theirs is None:
            batch.add_node(ours)
            continue
        joined = NodeMerge(batch, ours, theirs).join(inputs[key], outputs[key])
        for old in (key, *(column["column_id"] for column in node.columns)):
            new = ids.get(old, old)
            if (new := joined.get(new, new)) != old:
                ids[old] = new
    for edge in found:
        _copy_edge(batch, edge, ids)
    return ids


def _tell_copies_apart(batch: Batch, nodes: list[Node]) -> dict[str, str]:
    """A file that was copied has the ids of its original, which may have been pushed from elsewhere."""
    batch.load_keys(Node, (node.record_key for node in nodes))
    return {
        old: derive(old, node.namespace)
        for node in nodes
        if (other := batch.get(Node, node.record_key)) and other.namespace != node.namespace
        for old in (node.record_key, *(column["column_id"] for column in node.columns))
    }


def _copy_edge(batch: Batch, edge: Edge, ids: Mapping[str, str]) -> None:
    if ids:
        edge = edges.with_columns(edge, ids)
        edge.source_lineage_key = ids.get(edge.source_lineage_key, edge.source_lineage_key)
        edge.target_lineage_key = ids.get(edge.target_lineage_key, edge.target_lineage_key)
        edges.normalize(edge)
    siblings = batch.edges_into(batch.node(edge.target_lineage_key))
    known = next((other for other in siblings if other.record_key == edge.record_key), None)
    if known is not None:
        older, edge = sorted((edge, known), key=lambda each: (each.event_us, each.ended_us or 0))
        edge.periods[0]["began_us"] = min(edge.periods[0]["began_us"], older.periods[0]["began_us"])
    batch.save(edge)


def _copy_gap(batch: Batch, gap: GapRecord) -> None:
    """A gap goes with the build of its object, which the server may have replaced."""
    node = batch.get(Node, gap.object_id) if gap.object_id else None
    if node is None:
        batch.save(gap)
    elif gap.scope or node.build == 1 or gap.event_us >= (node.built_us or 0):
        edges.add_gap(batch, gap)


def _copy_table(source: Store, batch: Batch, table: str, renamed: Mapping[str, str]) -> None:
    """Where both have a record, the server's stays."""
    replica = batch.store
    known = {key for (key,) in replica.run(f"SELECT record_key::VARCHAR FROM {replica.schema}.{table}")}
    for key, text in source.run(
        render("recording/postgres/sql/all_records", schema=source.schema, table=table)
    ):
        if key not in known:
            batch.save_whole(table, key, _renamed(json.loads(text), renamed))


def _copy_settings(settings: Mapping[str, str], batch: Batch) -> None:
    """The retention period is the team's to choose, and is not copied."""
    if int(settings.get("vacuumed_us", 0)) > int(batch.store.settings().get("vacuumed_us", 0)):
        batch.settings["vacuumed_us"] = settings["vacuumed_us"]


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    """A copy of a record's fields with other ids and addresses."""
    if isinstance(value, dict):
        return {key: _renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    return names.get(value, value) if isinstance(value, str) else value
