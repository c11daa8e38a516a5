"""Keeps the node of each dataset in step with what events say of it."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from lineage_db.history.ledger import addresses, columns, file_links, stages
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Edge, Node
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.service.events.values import Name, named
from lineage_db.service.ingest.places import Places
from lineage_db.service.ingest.records import SCOPE, Dataset
from lineage_db.text.names import fold


class GraphNodes:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.places = Places(batch)
        self._relations: dict[str, Relation] = {}
        self._datasets: dict[str, Dataset] = {}
        #: The addresses that datasets have left, as when a symlink becomes known.
        self.left: set[str] = set()
        #: The dataset ids and times of the writes whose runs have failed after all.
        self.undone: set[tuple[str | None, int]] = set()

    def relation(self, name: Name) -> Relation:
        if name.id not in self._relations:
            self.place(filter(None, [self._batch.get(Dataset, name.id)]))
        return self._relations.get(name.id) or self.places.relation(name.namespace, name.name)

    def place(self, datasets: Iterable[Dataset]) -> None:
        """Give each a node."""
        unplaced = [dataset for dataset in datasets if dataset.record_key not in self._relations]
        self._batch.load_keys(Dataset, (_real(d).id for d in unplaced if d.alias_of))
        real = {dataset: self._real_name(dataset) for dataset in unplaced}
        candidates = (self._folded(self.places.candidate(*name[:2])) for name in real.values())
        self._batch.load_addresses(map(self.places.address, candidates))
        for dataset, name in real.items():
            relation = self._folded(self.places.relation(name.namespace, name.name))
            self._relations[dataset.record_key], self._datasets[dataset.record_key] = relation, dataset
            address = self.places.address(relation)
            if address != dataset.address:
                self.left.update(filter(None, [dataset.address]))
                dataset.address = address
                self._batch.save(dataset)
            self.places.node(relation, dataset.created_us)

    def node(self, name: Name) -> Node:
        return self.places.node(self.relation(name), self._batch.now_us)

    def update(self, redrawn: set[Node]) -> None:
        """Call it once the edges are drawn. `redrawn` has the ends of those that came or went."""
        spellings: dict[Node, list[Dataset]] = {}
        for dataset in list(self._datasets.values()):
            spellings.setdefault(self.node(dataset.identity()), []).append(dataset)
        outside = {node: spellings[node] for node in self._unfollowed(spellings)}
        schemas = {node: _schema(datasets) for node, datasets in outside.items()}
        reshaped = [node for node in outside if node in redrawn or not _has_columns(node, schemas[node])]
        self._batch.load_inputs(reshaped)
        self._batch.load_outputs(reshaped)
        files = {node for node in reshaped if node.domain == ObjectKind.STAGE}
        for node in reshaped:
            self._set_columns(node, schemas[node], max(dataset.updated_us for dataset in outside[node]))
        for node, datasets in spellings.items():
            was_written = node.written_us is not None
            if node in outside or not was_written:
                self._set_times(node, datasets)
            if node in outside:
                self._set_liveness(node, datasets)
            if node.domain == ObjectKind.STAGE and not was_written and node.written_us is not None:
                files.add(node)
        file_links.link_readers(self._batch, files, self._batch.origin, self._batch.now_us)
        self._purge_left(set(spellings))

    def _unfollowed(self, nodes: Collection[Node]) -> list[Node]:
        """All but the DuckDB tables that we follow ourselves, here or where their statements run."""
        afar = [n for n in nodes if n.binding == addresses.FILE and not self.places.is_attached(n)]
        self._batch.load_inputs(afar)
        self._batch.load_outputs(afar)
        by_name = [node for node in nodes if node.binding in (addresses.NAME, addresses.CATALOG)]
        return [*by_name, *(node for node in afar if all(edge.scope for edge in self._edges(node)))]

    def _edges(self, node: Node) -> list[Edge]:
        return [*self._batch.edges_into(node), *self._batch.edges_out_of(node)]

    def _real_name(self, dataset: Dataset) -> Name:
        """Each alias points at a lesser name, so this ends."""
        while dataset.alias_of and (real := self._batch.get(Dataset, _real(dataset).id)):
            dataset = real
        return dataset.identity()

    def _folded(self, relation: Relation) -> Relation:
        return stages.folded(self._batch, relation)

    def _set_columns(self, node: Node, schema: list[Column], time_us: int) -> None:
        """Those of the newest schema, then any other that an edge uses."""
        edges = self._edges(node)
        used: set[str] = set()
        for edge in edges:
            if edge.ended_us is None:
                used.update(edge.written_columns, (s["column_id"] for s in edge.steering_columns))
                used.update(end for f in edge.column_flows for end in (f["source_id"], f["target_id"]))
        # What we saw in a file or catalog ourselves stays.
        is_seen = any(edge.scope is None for edge in edges)
        kept = [c for c in columns.by_name(node).values() if c["column_id"] in used and c["position"] is None]
        wanted = used | {annotation["column_id"] for annotation in node.annotations}
        kept += [c for c in columns.present(node).values() if c["column_id"] in wanted or is_seen]
        listed = {fold(column.name): column for column in schema}
        for stored in sorted(kept, key=lambda column: column["name"]):
            listed.setdefault(fold(stored["name"]), Column(stored["name"]))
        columns.replace_all(node, listed.values(), time_us, retire=False)
        self._batch.save(node)

    def _set_times(self, node: Node, datasets: list[Dataset]) -> None:
        before = (node.written_us, node.names[:1] and node.names[0]["began_us"])
        if any((dataset.record_key, node.written_us) in self.undone for dataset in datasets):
            node.written_us = None
        writes = [write[0] for dataset in datasets if (write := dataset.last_write())]
        node.written_us = max(*writes, node.written_us or writes[0]) if writes else node.written_us
        for period in node.names[:1]:
            period["began_us"] = min(period["began_us"], *(dataset.created_us for dataset in datasets))
        if before != (node.written_us, node.names[:1] and node.names[0]["began_us"]):
            self._batch.save(node)

    def _set_liveness(self, node: Node, datasets: list[Dataset]) -> None:
        changes = [d.facets["lifecycleStateChange"] for d in datasets if "lifecycleStateChange" in d.facets]
        time_us, _, change = max(changes, key=lambda facet: facet[:2], default=(0, "", None))
        if change == "DROP" and time_us >= (node.written_us or time_us):
            if node.dropped_us is None:
                self._batch.drop(node, time_us)
        elif (
            node.dropped_us is not None and (back_us := max(time_us, node.written_us or 0)) > node.dropped_us
        ):
            self.places.nodes.build(self._relations[datasets[0].record_key], back_us)

    def _purge_left(self, held: set[Node]) -> None:
        for address in self.left:
            node = self.places.nodes.at(address)
            if node and node not in held and node.binding == addresses.NAME:
                edges = self._edges(node)
                if all(edge.ended_us is not None and (edge.scope or "").startswith(SCOPE) for edge in edges):
                    self._batch.purge(node)


def _real(dataset: Dataset) -> Name:
    return named("dataset", *(dataset.alias_of or [])[1:])


def _schema(datasets: list[Dataset]) -> list[Column]:
    newest = max(datasets, key=lambda dataset: dataset.facets.get("schema", [])[:2])
    return [Column(name, type=type_) for name, type_, _ in newest.gist("schema") or ()]


def _has_columns(node: Node, schema: list[Column]) -> bool:
    present = [(column["name"], column["type"]) for column in columns.present(node).values()]
    return not schema or present == [(column.name, column.type) for column in schema]
