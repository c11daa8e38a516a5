"""One flush's changes to the history, with the live catalog at hand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager

from lineage_db.engine.catalog import LiveCatalog
from lineage_db.errors import describe, warn
from lineage_db.history import clock
from lineage_db.history.events import Event, Origin
from lineage_db.history.ledger import addresses, file_links, fingerprints, origins, outside_names, views
from lineage_db.history.ledger.faults import FAULTS
from lineage_db.history.ledger.nodes import Nodes
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.live_relations import LiveRelation, as_container, list_relations
from lineage_db.history.records import Node
from lineage_db.history.store import Store
from lineage_db.model import Column, ObjectKind, QueryLineage, Relation, Target
from lineage_db.text.names import fold


class Batch(Nodes):
    """The records of one flush, with the live catalog at hand. What is saved in it is written together."""

    def __init__(
        self,
        store: Store,
        catalog: LiveCatalog,
        origin: Origin,
        began_us: int,
        now_us: int,
        redact: Callable[[QueryLineage], QueryLineage],
        aliases: Collection[str],
    ) -> None:
        """Give `catalog` a cursor of its own: on DuckDB 1.5, a failure to bind aborts a transaction."""
        super().__init__(store)
        self.catalog = catalog
        self.origin = origin
        #: The time of the first event, and of the flush.
        self.began_us, self.now_us = began_us, now_us
        #: Takes out of a view's lineage what may not be stored.
        self.redact = redact
        #: The aliases of the databases whose objects may be stored.
        self.aliases = aliases
        #: The same databases, by the container of their nodes.
        self.containers: dict[str, Relation] = {
            addresses.place(within, origin).container: within
            for within in (as_container(catalog.databases()[fold(alias)]) for alias in aliases)
        }
        #: The views to derive again, and since when.
        self.stale_views: dict[Node, int] = {}
        self._live: dict[str, LiveRelation] | None = None

    def is_same_view(self, view: Node, statement_hash: str | None) -> bool:
        """A view that we only found has no statement to compare with. Then the catalog tells."""
        if statement_hash and view.definition_hash and not view.statement_hash:
            live = self.live_relations().get(view.vacated[0]["address"] if view.vacated else view.address)
            return live is not None and live.definition_hash == view.definition_hash
        return super().is_same_view(view, statement_hash)

    def live_relations(self) -> dict[str, LiveRelation]:
        """The tables and views of the attached DuckDB databases, by address."""
        if self._live is None:
            found = list_relations(self.catalog.con, self.containers.values())
            self._live = {addresses.place(live.relation, self.origin).address: live for live in found}
        return self._live

    def storable(self, listed: Iterable[Column]) -> tuple[Column, ...]:
        """Columns of the live catalog, under the names that may be stored."""
        target = Target(Relation("", "", ""), written=tuple(listed))
        return self.redact(QueryLineage(None, (target,))).targets[0].written

    def writer(self, kind: str, time_us: int) -> Writer:
        return Writer(self, Event(self.origin, kind, (), time_us=time_us))

    @contextmanager
    def noting_faults(self, doing: str, node: Node | None = None) -> Iterator[None]:
        """A fault of ours within the block becomes a gap, so that no single object blocks every flush."""
        try:
            yield
        except FAULTS as error:
            warn(f"could not {doing}", error)
            self.writer("RECONCILE", self.now_us).note_on(node, "INTERNAL_ERROR", describe(error))

    def derive_views(self, progress: views.Progress | None = None) -> None:
        """Plan again each view that names something that changed, and then the views that read those."""
        views.derive_stale(self, progress)

    def written_files(self) -> list[Node]:
        saved = self.saved(Node)
        return [n for n in saved if n.domain == ObjectKind.STAGE and (n.written_us or 0) >= self.began_us]

    def settle(self) -> None:
        """Settle what follows from all the batch's changes together."""
        with self.noting_faults("link files to the globs that read them"):
            file_links.link_readers(self, self.written_files(), self.origin, self.now_us)
        with self.noting_faults("tell which origins and addresses are unknown"):
            origins.update_gaps(self)
            outside_names.note_unknown_addresses(self)
        with self.noting_faults("take the tables' fingerprints"):
            self._take_fingerprints()

    def write(self) -> None:
        """Log and merge the changes. Call it in the transaction in which the records were loaded."""
        if changes := list(self.changes()):
            version = clock.now_us()
            self.store.write(version, changes)
            self.settings["version"] = version
        if self.settings:
            self.store.set(self.settings)

    def _take_fingerprints(self) -> None:
        # A view without one is still to be derived, unless a statement of this batch defined it.
        lacking = [
            node
            for node in self.saved(Node)
            if node.container in self.containers and fingerprints.is_missing(node)
            if node.domain == ObjectKind.TABLE or node in self.planned_us
        ]
        live = self.live_relations() if lacking else {}
        found = {node: live[node.address] for node in lacking if node.address in live}
        fingerprints.take(self, self.catalog.con, found)
