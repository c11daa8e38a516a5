"""Object identities: which node a name means, through builds, renames and drops."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from lineage_db.history.events import Origin
from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses, edges, logic, origins, periods
from lineage_db.history.ledger.rebuilds import absorb
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import BROKEN, Edge, Node, Vacancy
from lineage_db.model import LineageKind, ObjectKind, Relation
from lineage_db.text.names import fold


class NameChange(NamedTuple):
    address: str
    #: Bare and folded, as views name it.
    name: str
    time_us: int
    #: The `meaning` of the node that held the address until then.
    before: object


class Nodes(Workspace):
    """A workspace that also knows which node each name means."""

    def discard_changes(self) -> None:
        super().discard_changes()
        #: The bare names that mean something else than before this batch, and since when.
        self.changed_names: dict[str, int] = {}
        self.changed_macros: set[str] = set()
        self.name_changes: list[NameChange] = []
        #: The edges into views that a rename ended, each with the address that its source left, and when.
        self.interrupted_edges: list[tuple[Edge, str, int]] = []
        #: The nodes that a statement of this batch built, and when.
        self.planned_us: dict[Node, int] = {}

    def meaning_at(self, address: str) -> object:
        node = self.holder(address)
        return node and node.meaning()

    def is_same_view(self, view: Node, statement_hash: str | None) -> bool:
        """Whether a statement that defines a view in the place of another defines it alike."""
        return (
            view.domain == ObjectKind.VIEW
            and statement_hash is not None
            and view.statement_hash == statement_hash
        )

    def holder(self, address: str) -> Node | None:
        nodes = self.nodes_at(address)
        return next((node for node in nodes if node.address == address and node.dropped_us is None), None)

    def last_holder(self, address: str) -> Node | None:
        """The node that holds an address, or else the one that was last dropped or renamed from it."""
        return self.holder(address) or self._predecessor(address)

    def existing(self, relation: Relation, origin: Origin, time_us: int) -> Node:
        """The node of a relation that is known to exist, whether or not we saw it made."""
        place = addresses.place(relation, origin)
        node = self.holder(place.address)
        if node is None:
            node = self.build(relation, origin, time_us)
            origins.mark_unknown(self, node, time_us)
        elif place.binding == addresses.CATALOG and node.catalog_name != relation.catalog:
            self._settle(node, relation, origin, time_us)
        return node

    def build(
        self, relation: Relation, origin: Origin, time_us: int, statement_hash: str | None = None
    ) -> Node:
        """Start a build: of the name's holder, of its previous holder if dropped, or of a new node.

        A view that is replaced by the same definition stays the build that it is.
        """
        place = addresses.place(relation, origin)
        self._note(place.address, relation.name, time_us)
        node = self.holder(place.address) or self.dropped_predecessor(place.address)
        if node is None:
            node = self._new(relation, place, time_us)
        else:
            edges.end_inputs(self, node, time_us)
            if node.address != place.address:
                periods.forget_after(node.names, _left_at(node, place.address))
            if node.transient:
                logic.forget(self, node)
            if node.dropped_us is not None or not self.is_same_view(node, statement_hash):
                node.build, node.built_us = node.build + 1, time_us
            node.dropped_us, node.vacated, node.depends_on = None, [], []
            node.definition_hash = node.stored_rows = node.row_count = None
        node.domain, node.statement_hash, node.seen_built = relation.kind, statement_hash, True
        self._settle(node, relation, origin, time_us)
        return node

    def drop(self, node: Node, time_us: int) -> None:
        self.note_change(node, time_us)
        if node.transient:
            self.purge(node)
            return
        node.dropped_us = time_us
        periods.end(node.names, time_us)
        self._vacate(node, time_us)
        origins.forget_dropped(self, node)
        for gap in self.gaps_of(node) if node.definition_hash == BROKEN else ():
            if gap.code == "BROKEN_VIEW":
                self.delete(gap)
        for left in reversed(node.vacated):
            successor = self.holder(left["address"])
            if successor is not None and self._predecessor(left["address"]) is node:
                self._absorb(node, successor, left["since_us"])
                return

    def rename(self, node: Node, relation: Relation, origin: Origin, time_us: int) -> None:
        """Give a node the name of `relation`."""
        place = addresses.place(relation, origin)
        self.note_change(node, time_us)
        self._note(place.address, relation.name, time_us)
        if place.address == node.address:
            self._settle(node, relation, origin, time_us)
            return
        for edge in self.edges_out_of(node):
            if edge.lineage_kind == LineageKind.CREATE_VIEW and edge.scope is None and edge.ended_us is None:
                edges.end(self, edge, time_us)  # a view reads by name
                self.interrupted_edges.append((edge, node.address, edge.ended_us or time_us))
        if (stale := self.holder(place.address)) is not None:
            self.drop(stale, time_us)  # it was dropped behind our back
        previous = self.dropped_predecessor(place.address)
        self._vacate(node, time_us)
        node.vacated = [left for left in node.vacated if left["address"] != place.address]
        self._settle(node, relation, origin, time_us)
        if previous is not None and not node.transient:
            self._absorb(previous, node, _left_at(previous, place.address))

    def purge(self, node: Node) -> None:
        logic.forget(self, node)
        for record in (
            *self.edges_into(node),
            *self.edges_out_of(node),
            *self.gaps_of(node),
            node,
        ):
            self.delete(record)

    def note_change(self, node: Node, time_us: int) -> None:
        """Call it before the node's name or columns change."""
        self._note(node.address, node.object_name, time_us)
        self.save(node)

    def _note(self, address: str, name: str, time_us: int) -> None:
        self.changed_names[fold(name)] = time_us
        self.name_changes.append(NameChange(address, fold(name), time_us, self.meaning_at(address)))

    def _absorb(self, old: Node, new: Node, left_us: int) -> None:
        absorb(self, old, new, left_us, is_same_build=self.is_same_view(old, new.statement_hash))
        self.planned_us.pop(old, None)
        if new in self.planned_us:
            self.planned_us[old] = self.planned_us.pop(new)

    def _new(self, relation: Relation, place: addresses.Place, time_us: int) -> Node:
        key = derive(place.address)
        # An id follows from the name alone only where the name is the identity, and not yet taken.
        by_name = place.binding in (addresses.NAME, addresses.CATALOG)
        if not by_name or (place.binding == addresses.CATALOG and self.get(Node, key)):
            key = derive(place.namespace, place.address, time_us)
        node = Node(key, "", "", "", "", "", "", None, [], "", relation.kind, built_us=time_us)
        self.add_node(node)
        return node

    def _settle(self, node: Node, relation: Relation, origin: Origin, time_us: int) -> None:
        node.binding, node.namespace, node.container, node.address = addresses.place(relation, origin)
        node.catalog_name, node.catalog_type = relation.catalog, relation.catalog_type
        node.schema_path = list(relation.parts[1:-1])
        node.location, node.object_name = relation.location, relation.name
        node.transient = addresses.is_transient(relation)
        periods.begin(node.names, time_us, relation.name)
        self.save(node)

    def _vacate(self, node: Node, time_us: int) -> None:
        others = [left for left in node.vacated if left["address"] != node.address]
        node.vacated = [*others, Vacancy(address=node.address, since_us=time_us)]

    def _predecessor(self, address: str) -> Node | None:
        """The node that last left an address."""
        left = [node for node in self.nodes_at(address) if _left_at(node, address)]
        return max(left, key=lambda node: _left_at(node, address), default=None)

    def dropped_predecessor(self, address: str) -> Node | None:
        node = self._predecessor(address)
        return node if node is not None and node.dropped_us is not None else None


def as_relation(node: Node, alias: str) -> Relation:
    """A node of a catalog that is attached as `alias`."""
    *outer, schema = node.schema_path
    relation = Relation(alias, schema, node.object_name, ObjectKind(node.domain), node.catalog_type)
    return replace(relation, outer_schemas=tuple(outer), location=node.location)


def _left_at(node: Node, address: str) -> int:
    return next((left["since_us"] for left in node.vacated if left["address"] == address), 0)
