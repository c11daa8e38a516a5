"""Copies the history in a DuckDB file to the server, where it joins whatever is there.

Only the objects that the server knows otherwise than the file are held in memory, with their edges. All
other records pass through a few at a time.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from lineage_db.engine.databases import Database
from lineage_db.errors import LineageError
from lineage_db.history import tables
from lineage_db.history.chunks import chunks
from lineage_db.history.events import Origin
from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses, edges, periods
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Change, Edge, GapRecord, Node, Record
from lineage_db.history.store import Store, literals
from lineage_db.recording.postgres.merge_nodes import NodeMerge, last_changed_us
from lineage_db.recording.recorder import Recorder
from lineage_db.text.files import render
from lineage_db.text.isolation import isolate
from lineage_db.text.names import literal

_PAGE = 500

R = TypeVar("R", bound=Record)


class Pushed(NamedTuple):
    objects: int
    edges: int


def push(source: Recorder, destination: Recorder) -> Pushed:
    """`source` has its history in its own file, and `destination` on the server. It is one transaction."""
    if not source.has_history():
        raise LineageError(f"{source.location.main.location} holds no lineage")
    store = source.flush(with_macros=False)
    with destination.edit() as batch:
        return _Push(store, source.location.main, batch).run()


class _Push:
    def __init__(self, source: Store, home: Database, batch: Batch) -> None:
        self._source, self._home, self._batch = source, home, batch
        #: The ids and addresses that are others on the server.
        self._renamed: dict[str, str] = {}
        self._with_other_ids: set[str] = set()
        #: The keys of all nodes to push, and of those that the server lacks.
        self._keys: set[str] = set()
        self._new: set[str] = set()

    def run(self) -> Pushed:
        batch = self._batch
        known_gaps = {gap.record_key for gap in batch.find(GapRecord, "true")}
        gaps = list(self._source.scan(GapRecord, "true"))
        differing = self._compare_nodes({gap.object_id for gap in gaps if gap.record_key not in known_gaps})
        edge_count = self._push_edges(differing)
        new_nodes = (node for node in self._nodes() if node.record_key in self._new)
        batch.save_stream(
            Change(Node.TABLE, n.record_key, n.fields()) for n in map(self._as_pushed, new_nodes)
        )
        for gap in gaps:
            if gap.object_id is None or gap.object_id in self._keys:
                _copy_gap(batch, GapRecord(**_renamed(gap.fields(), self._renamed)))
        for table in tables.record_tables().keys() - {Node.TABLE, Edge.TABLE, GapRecord.TABLE}:
            batch.save_stream(self._other_records(table))
        _copy_settings(self._source.settings(), batch)
        return Pushed(len(self._keys), edge_count)

    def _nodes(self) -> Iterator[Node]:
        for node in self._source.scan(Node, "NOT transient"):
            self._renamed |= _readdress(node, self._home, self._batch.origin)
            yield node

    def _as_pushed(self, node: Node) -> Node:
        return (
            Node(**_renamed(node.fields(), self._renamed))
            if node.record_key in self._with_other_ids
            else node
        )

    def _compare_nodes(self, with_new_gaps: Collection[str | None]) -> list[Node]:
        """Note which nodes the server lacks, and return those that it has in another state."""
        replica, differing = self._batch.store, []
        listed = replica.run(render("recording/postgres/sql/node_places", schema=replica.schema))
        namespaces = {key: namespace for key, namespace, _ in listed}
        held = {address for _, _, address in listed}
        for page in chunks(self._nodes(), _PAGE):
            for node in page:
                # A copied file has the ids of its original, which may have been pushed from elsewhere.
                if namespaces.get(node.record_key, node.namespace) != node.namespace:
                    self._renamed |= {old: derive(old, node.namespace) for old in _ids(node)}
                    self._with_other_ids.add(node.record_key)
            pushed = list(map(self._as_pushed, page))
            theirs = self._on_server(Node, namespaces.keys() & {node.record_key for node in pushed})
            for node, ours in zip(page, pushed, strict=True):
                self._keys.add(node.record_key)
                other = theirs.get(ours.record_key)
                if other is None and (ours.dropped_us is not None or ours.address not in held):
                    self._new.add(node.record_key)
                elif other is None or vars(other) != vars(ours) or node.record_key in with_new_gaps:
                    differing.append(node)
        return differing

    def _push_edges(self, differing: list[Node]) -> int:
        """Join the nodes that differ, since that changes their edges. Returns how many edges there are."""
        batch, joining = self._batch, {node.record_key for node in differing}
        known, held, new = self._keys_on_server(Edge.TABLE), [], set()
        listed = self._source.run(render("recording/postgres/sql/edge_ends", schema=self._source.schema))
        pushed = {key: ends for key, *ends in listed if self._keys.issuperset(ends)}
        # Most edges go as they are, so their JSON is passed on unread.
        changing = joining | self._with_other_ids
        as_stored = {key for key, ends in pushed.items() if key not in known and changing.isdisjoint(ends)}
        batch.save_stream(
            Change(Edge.TABLE, *record) for record in self._texts(Edge.TABLE, _among(as_stored))
        )
        for page in chunks(self._edges(pushed.keys() - as_stored), _PAGE):
            held += [edge for edge in page if _ends(edge) & joining]
            others = {e.record_key: self._edge_as_pushed(e) for e in page if not _ends(e) & joining}
            theirs = self._on_server(Edge, known.intersection(edge.record_key for edge in others.values()))
            for key, edge in others.items():
                if edge.record_key not in theirs:
                    new.add(key)
                elif vars(edge) != vars(theirs[edge.record_key]):
                    _save_edge(batch, edge)
        self._join(differing, held)
        held = list(map(self._edge_as_pushed, held))
        batch.load_keys(Edge, (edge.record_key for edge in held))
        for edge in held:
            _save_edge(batch, edge)
        new_edges = map(self._edge_as_pushed, self._edges(new))
        batch.save_stream(Change(Edge.TABLE, edge.record_key, edge.fields()) for edge in new_edges)
        return len(pushed)

    def _edges(self, keys: Collection[str]) -> Iterator[Edge]:
        return self._source.scan(Edge, _among(keys))

    def _edge_as_pushed(self, edge: Edge) -> Edge:
        ids = self._renamed
        if _ends(edge) & self._with_other_ids:
            edge = edges.with_columns(edge, ids)
            edge.source_lineage_key = ids.get(edge.source_lineage_key, edge.source_lineage_key)
            edge.target_lineage_key = ids.get(edge.target_lineage_key, edge.target_lineage_key)
            edges.normalize(edge)
        return edge

    def _join(self, nodes: list[Node], found: list[Edge]) -> None:
        batch, ids = self._batch, self._renamed
        batch.load_keys(Node, (ids.get(node.record_key, node.record_key) for node in nodes))
        batch.load_addresses(node.address for node in nodes)
        batch.load_inputs(batch.held(Node))
        batch.load_outputs(batch.held(Node))
        inputs, outputs = defaultdict(list), defaultdict(list)
        for edge in found:
            inputs[edge.target_lineage_key].append(edge)
            outputs[edge.source_lineage_key].append(edge)
        for node in nodes:
            key, ours = node.record_key, self._as_pushed(node)
            theirs = batch.get(Node, ours.record_key) or batch.holder(ours.address)
            if theirs is None:  # an earlier join has moved it away
                batch.add_node(ours)
                continue
            joined = NodeMerge(batch, ours, theirs).join(inputs[key], outputs[key])
            for old in _ids(node):
                new = ids.get(old, old)
                if (new := joined.get(new, new)) != old:
                    ids[old] = new
                    self._with_other_ids.add(key)

    def _other_records(self, table: str) -> Iterator[Change]:
        """Where both have a record, the server's stays."""
        known = self._keys_on_server(table)
        for key, text in self._texts(table, "true"):
            if key not in known:
                yield Change(table, key, _renamed(json.loads(text), self._renamed))

    def _texts(self, table: str, condition: str) -> Iterator[tuple[str, str]]:
        """The keys and the JSON of the file's records."""
        source = self._source
        for page in source.pages(table, condition):
            query = render("recording/postgres/sql/all_records", schema=source.schema, table=table, rows=page)
            yield from source.run(query)

    def _keys_on_server(self, table: str) -> set[str]:
        replica = self._batch.store
        return {key for (key,) in replica.run(f"SELECT record_key::VARCHAR FROM {replica.schema}.{table}")}

    def _on_server(self, record_type: type[R], keys: Collection[str]) -> dict[str, R]:
        """Unlike the batch, it does not keep what it reads."""
        found = self._batch.store.select(record_type, f"record_key IN ({literals(keys)})") if keys else []
        return {record.record_key: record for record in found}


def _among(keys: Collection[str]) -> str:
    """A condition for any number of keys. They are one string, since a literal for each is slow to parse."""
    return isolate("record_key IN (SELECT unnest({}::UUID[]))").format(literal(f"[{','.join(keys)}]"))


def _ids(node: Node) -> list[str]:
    return [node.record_key, *(column["column_id"] for column in node.columns)]


def _ends(edge: Edge) -> set[str]:
    return {edge.source_lineage_key, edge.target_lineage_key}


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


def _save_edge(batch: Batch, edge: Edge) -> None:
    known = batch.get(Edge, edge.record_key)
    if known is not None:
        older, edge = sorted((edge, known), key=lambda each: (each.event_us, each.ended_us or 0))
        edge.periods[0]["began_us"] = min(edge.periods[0]["began_us"], older.periods[0]["began_us"])
    batch.save(edge)


def _copy_gap(batch: Batch, gap: GapRecord) -> None:
    """A gap goes with the build of its object, which the server may have replaced."""
    node = batch.peek(Node, gap.object_id) if gap.object_id else None
    if gap.object_id is None:
        batch.save(gap)
    elif node is None or gap.scope or node.build == 1 or gap.event_us >= (node.built_us or 0):
        edges.add_gap(batch, gap)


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
