"""One flush's changes to the history, with the live catalog at hand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from lineage_db.engine import compat
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.history.events import Event, Origin
from lineage_db.history.ledger import addresses, file_links, fingerprints, origins, views
from lineage_db.history.ledger.nodes import Nodes
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.live_relations import LiveRelation, list_relations
from lineage_db.history.records import Node
from lineage_db.model import Column, ObjectKind, QueryLineage, Relation, Target
from lineage_db.text.names import fold


@dataclass
class Batch:
    """The records of one flush. What is saved in `workspace` is written when the flush ends."""

    nodes: Nodes
    catalog: LiveCatalog
    origin: Origin
    began_us: int
    now_us: int
    #: Takes out of a view's lineage what may not be stored.
    redact: Callable[[QueryLineage], QueryLineage]
    #: The aliases of the databases whose objects may be stored.
    aliases: Collection[str]

    def __post_init__(self) -> None:
        self.workspace = self.nodes.workspace
        self.store = self.workspace.store
        #: The views to derive again, and since when.
        self.stale_views: dict[Node, int] = {}
        #: The attached databases, by the container of their nodes.
        self.containers: dict[str, Relation] = {}
        for alias in self.aliases:
            database = self.catalog.databases()[fold(alias)]
            within = Relation(database.alias, "", "", catalog_type=database.type, location=database.location)
            self.containers[addresses.place(within, self.origin).container] = within
        self._live: dict[str, LiveRelation] | None = None
        # On a cursor of its own: on DuckDB 1.5, a view that fails to bind would abort the flush.
        self.side_cursor = compat.cursor(self.catalog.con)
        self.catalog = LiveCatalog(self.side_cursor, self.catalog.cache)
        self.main_alias = self.catalog.cache.main

    def live_relations(self) -> dict[str, LiveRelation]:
        """The tables and views of the attached DuckDB databases, by address."""
        if self._live is None:
            found = list_relations(self.side_cursor, self.containers.values())
            self._live = {addresses.place(live.relation, self.origin).address: live for live in found}
        return self._live

    def storable(self, listed: Iterable[Column]) -> tuple[Column, ...]:
        """Columns of the live catalog, under the names that may be stored."""
        target = Target(Relation("", "", ""), written=tuple(listed))
        return self.redact(QueryLineage(None, (target,))).targets[0].written

    def writer(self, kind: str, time_us: int) -> Writer:
        return Writer(self.nodes, Event(self.origin, kind, (), time_us=time_us))

    def derive_views(self, progress: views.Progress | None = None) -> None:
        """Plan again each view that names something that changed, and then the views that read those."""
        views.derive_stale(self, progress)

    def written_files(self) -> list[Node]:
        saved = self.workspace.saved(Node)
        return [n for n in saved if n.domain == ObjectKind.STAGE and (n.written_us or 0) >= self.began_us]

    def cover_for_views(self) -> None:
        """Settle what follows from all the batch's changes together."""
        file_links.link_readers(self.nodes, self.written_files(), self.origin, self.now_us)
        origins.update_gaps(self.workspace)
        self._take_fingerprints()

    def _take_fingerprints(self) -> None:
        # A view without one is still to be derived, unless a statement of this batch defined it.
        lacking = [
            node
            for node in self.workspace.saved(Node)
            if node.container in self.containers and fingerprints.is_missing(node)
            if node.domain == ObjectKind.TABLE or node in self.nodes.planned_us
        ]
        live = self.live_relations() if lacking else {}
        found = {node: live[node.address] for node in lacking if node.address in live}
        fingerprints.take(self.workspace, self.side_cursor, found)
