"""Finds what other tools did, by holding the live catalog against the records."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from lineage_db.engine import compat
from lineage_db.history import tables
from lineage_db.history.ledger import addresses, columns
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import Node
from lineage_db.history.store import literals
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.text.names import fold
from lineage_db.text.redact.columns import column_key


class _Found(NamedTuple):
    """A table or view of the live catalog."""

    #: Without columns, which few of them need.
    relation: Relation
    #: A table's (name, type) pairs.
    columns: list[list[str]]
    #: Of a view's text.
    definition_hash: str | None


class _Shape(NamedTuple):
    """Just enough of a node to tell whether the catalog still agrees with it."""

    key: str
    container: str
    name: str
    domain: str
    definition_hash: str | None
    columns: list[str]

    def agrees_with(self, found: _Found) -> bool:
        if found.relation.kind != self.domain or found.definition_hash != self.definition_hash:
            return False
        if found.definition_hash or not self.columns:
            return True
        names = [name for name, _ in found.columns]
        return names == self.columns or set(map(column_key, names)) == set(map(column_key, self.columns))


def reconcile(batch: Batch, *, first: bool, every_view: bool, busy: Callable[[], Collection[str]]) -> None:
    """`busy` gives the bare names whose changes are committed, or may be, but are not in this batch."""
    workspace, origin = batch.workspace, batch.origin
    catalog = _live_catalog(batch)
    skipped = busy()
    shapes = _shapes(workspace)
    differing = []
    for address, shape in shapes.items():
        if shape.container.startswith(addresses.TRANSIENT):
            is_ours = shape.container.startswith(f"{addresses.TRANSIENT}{origin.instance}:")
            if not is_ours and not origin.host:  # in a shared history its owner may be alive
                differing.append(shape.key)  # a dead process left it
        elif shape.container in batch.containers and fold(shape.name) not in skipped:
            found = catalog.get(address)
            if found is None or not shape.agrees_with(found) or (every_view and found.definition_hash):
                differing.append(shape.key)
    workspace.load_keys(Node, differing)
    nodes = [workspace.node(key) for key in differing]
    workspace.load_inputs(nodes)
    for node in nodes:
        _correct(batch, node, catalog.get(node.address))
    unknown = {
        address: found
        for address, found in catalog.items()
        if address not in shapes and fold(found.relation.name) not in skipped
        if found.relation.catalog == batch.catalog.facts.main or (every_view and found.definition_hash)
    }
    workspace.load_addresses(unknown)
    for found in unknown.values():
        _adopt(batch, found, expected=first)


def _live_catalog(batch: Batch) -> dict[str, _Found]:
    """By address."""
    own = {within.catalog: within for within in batch.containers.values() if within.catalog_type == "duckdb"}
    if not own:
        return {}
    store = batch.store
    outer = compat.schema_parents(store.cursor)
    rows = store.run(tables.sql("live_relations", aliases=literals(own)))
    found = {}
    for alias, oid, schema, name, definition_hash, listed in rows:
        kind = ObjectKind.VIEW if definition_hash else ObjectKind.TABLE
        relation = replace(own[alias], outer_schemas=outer.get(oid, ()), schema=schema, name=name, kind=kind)
        listed = [] if definition_hash else json.loads(listed)
        found[addresses.place(relation, batch.origin).address] = _Found(relation, listed, definition_hash)
    return found


def _shapes(workspace: Workspace) -> dict[str, _Shape]:
    """By address, the nodes that exist as this batch leaves them."""
    touched = workspace.touched(Node)
    rows = workspace.store.run(tables.sql("node_shapes", schema=workspace.store.schema))
    shapes = {
        address: _Shape(key, container, name, domain, definition_hash, json.loads(names))
        for key, address, container, name, domain, definition_hash, names in rows
        if key not in touched
    }
    for node in workspace.held(Node):
        if node.dropped_us is None and node.binding in (addresses.HOME, addresses.FILE, addresses.MEMORY):
            names = [column["name"] for column in columns.present(node).values()]
            shapes[node.address] = _Shape(
                node.record_key, node.container, node.object_name, node.domain, node.definition_hash, names
            )
    return shapes


def _correct(batch: Batch, node: Node, found: _Found | None) -> None:
    if found is None:
        if not node.transient and node.binding != addresses.MEMORY:
            _note(batch, node, "it was dropped or renamed by another tool")
        batch.nodes.drop(node, batch.now_us)
    elif found.relation.kind != node.domain:
        batch.nodes.drop(node, batch.now_us)
        _adopt(batch, found, expected=False)
    elif found.definition_hash:
        if (node.built_us or 0) < batch.began_us:
            batch.stale_views[node] = batch.now_us
        node.definition_hash = found.definition_hash
        batch.workspace.save(node)
    else:
        _take_columns(batch, node, found, retire=True)
        batch.nodes.note_change(node, batch.now_us)
        _note(batch, node, "its columns were changed by another tool")


def _adopt(batch: Batch, found: _Found, *, expected: bool) -> None:
    """A table's columns get their ids when they first have lineage."""
    node = batch.nodes.build(found.relation, batch.origin, batch.now_us)
    if found.definition_hash:
        node.definition_hash = found.definition_hash
        batch.stale_views[node] = batch.now_us
        return
    if node.columns:
        _take_columns(batch, node, found, retire=False)
    if not expected:
        _note(batch, node, "it was made by another tool, so its sources are not known")


def _take_columns(batch: Batch, node: Node, found: _Found, *, retire: bool) -> None:
    listed = [Column(name, type=type_) for name, type_ in found.columns]
    columns.replace_all(node, batch.storable(listed), batch.now_us, retire=retire)


def _note(batch: Batch, node: Node, message: str) -> None:
    batch.writer("RECONCILE", batch.now_us).note_on(node, "OUTSIDE_CHANGE", message)
