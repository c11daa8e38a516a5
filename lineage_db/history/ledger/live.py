"""Holds the records against the live catalog: derives views again, and finds what other tools did."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from lineage_db.engine import compat
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.errors import describe, warn
from lineage_db.history import tables
from lineage_db.history.events import Event, Origin
from lineage_db.history.ledger import addresses, columns, edges, stages
from lineage_db.history.ledger.nodes import Nodes, as_relation
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Node
from lineage_db.history.store import literals
from lineage_db.model import Column, LineageKind, ObjectKind, QueryLineage, Relation
from lineage_db.sqltext.names import fold

Progress = Callable[[int, int], None]


@dataclass
class Live:
    nodes: Nodes
    catalog: LiveCatalog
    origin: Origin
    batch_began_us: int
    now_us: int
    #: Takes out of a view's lineage what may not be stored.
    redact: Callable[[QueryLineage], QueryLineage]
    #: The aliases of the databases whose objects may be stored.
    aliases: Collection[str]

    def __post_init__(self) -> None:
        self._stale_views: dict[Node, int] = {}
        self._containers: dict[str, Relation] = {}
        for alias in self.aliases:
            database = self.catalog.databases()[fold(alias)]
            within = Relation(database.alias, "", "", catalog_type=database.type, location=database.location)
            self._containers[addresses.place(within, self.origin).container] = within

    def reconcile(self, *, first: bool, every_view: bool, busy: Callable[[], Collection[str]]) -> None:
        """`busy` gives the bare names whose changes are committed, or may be, but are not in this batch."""
        workspace = self.nodes.workspace
        live = self._live_relations()
        skipped = busy()
        shapes = self._shapes()
        differing = []
        for address, (key, container, name, *shape) in shapes.items():
            if container.startswith(addresses.TRANSIENT):
                is_ours = container.startswith(f"{addresses.TRANSIENT}{self.origin.instance}:")
                if not is_ours and not self.origin.host:  # in a shared history its owner may be alive
                    differing.append(key)  # a dead process left it
            elif container in self._containers and fold(name) not in skipped:
                found = live.get(address)
                if found is None or not _agrees(*found, *shape) or (every_view and found[1]):
                    differing.append(key)
        workspace.load_keys(Node, differing)
        workspace.load_inputs(map(workspace.node, differing))
        for node in list(map(workspace.node, differing)):
            self._correct(node, live.get(node.address))
        unknown = {
            address: found
            for address, found in live.items()
            if address not in shapes and fold(found[0].name) not in skipped
            if found[0].catalog == self.catalog.facts.main or (every_view and found[1])
        }
        workspace.load_addresses(unknown)
        for relation, definition_hash in unknown.values():
            self._adopt(relation, definition_hash, expected=first)

    def derive_views(self, progress: Progress | None = None) -> None:
        """Plan again each view that names something that changed, and then the views that read those."""
        changed, done = self.nodes.changed_names, 0
        while changed or self._stale_views:
            self._find_stale_views(changed)
            changed.clear()
            stale, self._stale_views = self._stale_views, {}
            self.nodes.workspace.load_inputs(stale)
            total = done + len(stale)
            for node, time_us in stale.items():
                self._derive(node, time_us)
                done += 1
                if progress:
                    progress(done, total)

    def _writer(self, kind: str, time_us: int) -> Writer:
        return Writer(self.nodes, Event(self.origin, kind, (), time_us=time_us))

    def _live_relations(self) -> dict[str, tuple[Relation, str | None]]:
        """By address: the relation, and for a view the hash of its text."""
        own = {
            within.catalog: within for within in self._containers.values() if within.catalog_type == "duckdb"
        }
        if not own:
            return {}
        store = self.nodes.workspace.store
        outer = compat.schema_parents(store.cursor)
        live = {}
        for alias, oid, schema, name, text_hash, listed in store.run(
            tables.sql("live_relations", aliases=literals(own))
        ):
            relation = replace(
                own[alias],
                outer_schemas=outer.get(oid, ()),
                schema=schema,
                name=name,
                kind=ObjectKind.VIEW if text_hash else ObjectKind.TABLE,
                columns=None if text_hash else tuple(Column(n, type=t) for n, t in json.loads(listed)),
            )
            live[addresses.place(relation, self.origin).address] = (relation, text_hash)
        return live

    def _shapes(self) -> dict[str, tuple[str, str, str, str, str | None, list[str]]]:
        """By address, the live nodes as this batch leaves them."""
        workspace = self.nodes.workspace
        touched = workspace.touched(Node)
        shapes = {
            address: (key, container, name, domain, text_hash, json.loads(names))
            for key, address, container, name, domain, text_hash, names in workspace.store.run(
                tables.sql("node_shapes", schema=workspace.store.schema)
            )
            if key not in touched
        }
        for node in workspace.held(Node):
            if node.dropped_us is None and node.binding in (addresses.HOME, addresses.FILE, addresses.MEMORY):
                names = [column["name"] for column in columns.present(node).values()]
                shape = (node.domain, node.definition_hash, names)
                shapes[node.address] = (node.record_key, node.container, node.object_name, *shape)
        return shapes

    def _correct(self, node: Node, found: tuple[Relation, str | None] | None) -> None:
        writer = self._writer("RECONCILE", self.now_us)
        if found is None:
            if not node.transient and node.binding != addresses.MEMORY:
                writer.note_on(node, "OUTSIDE_CHANGE", "it was dropped or renamed by another tool")
            self.nodes.drop(node, self.now_us)
            return
        relation, text_hash = found
        if relation.kind != node.domain:
            self.nodes.drop(node, self.now_us)
            self._adopt(relation, text_hash, expected=False)
        elif text_hash:
            if (node.built_us or 0) < self.batch_began_us:
                self._stale_views[node] = self.now_us
            node.definition_hash = text_hash
            self.nodes.workspace.save(node)
        else:
            columns.replace_all(node, relation.columns or (), self.now_us, retire=True)
            self.nodes.note_change(node, self.now_us)
            writer.note_on(node, "OUTSIDE_CHANGE", "its columns were changed by another tool")

    def _adopt(self, relation: Relation, text_hash: str | None, *, expected: bool) -> None:
        """A table's columns get their ids when they first have lineage."""
        node = self.nodes.build(relation, self.origin, self.now_us)
        if text_hash:
            node.definition_hash = text_hash
            self._stale_views[node] = self.now_us
            return
        if node.columns:
            columns.replace_all(node, relation.columns or (), self.now_us, retire=False)
        if not expected:
            message = "it was made by another tool, so its sources are not known"
            self._writer("RECONCILE", self.now_us).note_on(node, "OUTSIDE_CHANGE", message)

    def _find_stale_views(self, changed: dict[str, int]) -> None:
        if not changed:
            return
        condition = f"dropped_us IS NULL AND list_has_any(depends_on, [{literals(sorted(changed))}])"
        for node in self.nodes.workspace.find(Node, condition):
            time_us = max((changed.get(name, 0) for name in node.depends_on), default=0)
            if node.dropped_us is None and time_us > (node.built_us or 0):
                self._stale_views.setdefault(node, time_us)

    def _derive(self, node: Node, time_us: int) -> None:
        from lineage_db.planner import plan_view

        within = self._containers.get(node.container)
        if within is None or node.dropped_us is not None:
            return
        workspace, writer = self.nodes.workspace, self._writer("CREATE_VIEW", time_us)
        view = self.catalog.relation(as_relation(node, within.catalog).parts)
        if view is None or view.kind != ObjectKind.VIEW or (view.columns is None and node.depends_on):
            return  # while it does not bind, the edges from what is still there stay
        try:
            plan = plan_view(view, self.catalog)
        except Exception as error:
            warn(f"could not derive the lineage of view {view.name}", error)
            writer.note_on(node, "INTERNAL_ERROR", describe(error))
            return
        lineage = self.redact(plan.lineage)
        if last := max(workspace.edges_into(node), key=lambda edge: edge.event_us, default=None):
            writer.continue_from(last)
        edges.end_inputs(workspace, node, time_us)
        before = list(columns.present(node))
        for target in lineage.targets:
            columns.replace_all(node, view.columns or target.written, time_us, retire=False)
            writer.connect(node, target, LineageKind.CREATE_VIEW)
        for gap in lineage.gaps:
            writer.note(gap if gap.relation else replace(gap, relation=view))
        node.depends_on = sorted(plan.names)
        workspace.save(node)
        if before != list(columns.present(node)):
            self.nodes.note_change(node, time_us)

    def cover_for_views(self) -> None:
        """A view over a glob or folder reads the files that were written after it was made, too."""
        workspace = self.nodes.workspace
        written = [
            n
            for n in workspace.held(Node)
            if n.domain == "STAGE" and (n.written_us or 0) >= self.batch_began_us
        ]
        if not written:
            return
        edges_table = f"{workspace.store.schema}.lineage_unresolved"
        read_by_view = f"SELECT source_lineage_key FROM {edges_table} WHERE lineage_kind = 'CREATE_VIEW'"
        for node in workspace.find(Node, f"domain = 'STAGE' AND record_key IN ({read_by_view})"):
            if node.domain == "STAGE" and any(_covers(node, file) for file in written):
                readers = workspace.edges_out_of(node)
                if any(
                    edge.lineage_kind == LineageKind.CREATE_VIEW and not edge.ended_us for edge in readers
                ):
                    self._writer("COPY", self.now_us).cover(node)


def _covers(read: Node, written: Node) -> bool:
    return read is not written and stages.covers(read.object_name, written.object_name)


def _agrees(
    relation: Relation, text_hash: str | None, domain: str, stored_hash: str | None, names: Iterable[str]
) -> bool:
    stored = {fold(name) for name in names}
    if relation.kind != domain or text_hash != stored_hash:
        return False
    return not stored or relation.columns is None or stored == {fold(c.name) for c in relation.columns}
