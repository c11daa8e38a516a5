"""One flush's changes to the history, with the live catalog at hand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, cast

from lineage_db.catalog import Catalog
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.errors import describe, warn
from lineage_db.history.events import Event, Origin
from lineage_db.history.ledger import addresses, columns, edges, stages
from lineage_db.history.ledger.nodes import Nodes, as_relation
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Node
from lineage_db.history.store import literals
from lineage_db.model import Column, LineageKind, ObjectKind, QueryLineage, Relation, Target
from lineage_db.text.names import fold

Progress = Callable[[int, int], None]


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

    def derive_views(self, progress: Progress | None = None) -> None:
        """Plan again each view that names something that changed, and then the views that read those."""
        changed, done = self.nodes.changed_names, 0
        while changed or self.stale_views:
            self._find_stale_views(changed)
            changed.clear()
            stale, self.stale_views = self.stale_views, {}
            self.workspace.load_inputs(stale)
            total = done + len(stale)
            for node, time_us in stale.items():
                self._derive(node, time_us)
                done += 1
                if progress:
                    progress(done, total)

    def storable(self, listed: Iterable[Column]) -> tuple[Column, ...]:
        """Columns of the live catalog, under the names that may be stored."""
        target = Target(Relation("", "", ""), written=tuple(listed))
        return self.redact(QueryLineage(None, (target,))).targets[0].written

    def writer(self, kind: str, time_us: int) -> Writer:
        return Writer(self.nodes, Event(self.origin, kind, (), time_us=time_us))

    def _find_stale_views(self, changed: dict[str, int]) -> None:
        if not changed:
            return
        condition = f"dropped_us IS NULL AND list_has_any(depends_on, [{literals(sorted(changed))}])"
        for node in self.workspace.find(Node, condition):
            time_us = max((changed.get(name, 0) for name in node.depends_on), default=0)
            if node.dropped_us is None and time_us > (node.built_us or 0):
                self.stale_views.setdefault(node, time_us)

    def _derive(self, node: Node, time_us: int) -> None:
        from lineage_db.planner import plan_view

        within = self.containers.get(node.container)
        if within is None or node.dropped_us is not None:
            return
        workspace, writer = self.workspace, self.writer("CREATE_VIEW", time_us)
        view = self.catalog.relation(as_relation(node, within.catalog).parts)
        if view is None or view.kind != ObjectKind.VIEW or (view.columns is None and node.depends_on):
            return  # while it does not bind, the edges from what is still there stay
        last = max(workspace.edges_into(node), key=lambda edge: edge.event_us, default=None)
        try:
            plan = plan_view(
                view, cast(Catalog, _WithRecordedText(self.catalog, view, last.query_text if last else None))
            )
        except Exception as error:
            warn(f"could not derive the lineage of view {view.name}", error)
            writer.note_on(node, "INTERNAL_ERROR", describe(error))
            return
        lineage = self.redact(plan.lineage)
        if last:
            writer.continue_from(last)
        edges.end_inputs(workspace, node, time_us)
        before = list(columns.present(node))
        for target in lineage.targets:
            columns.replace_all(node, self.storable(view.columns or target.written), time_us, retire=False)
            writer.connect(node, target, LineageKind.CREATE_VIEW)
        for gap in lineage.gaps:
            writer.note(gap if gap.relation else replace(gap, relation=view))
        node.depends_on = sorted(plan.names)
        workspace.save(node)
        if before != list(columns.present(node)):
            self.nodes.note_change(node, time_us)

    def cover_for_views(self) -> None:
        """A view over a glob or folder reads the files that were written after it was made, too."""
        workspace = self.workspace
        written = [
            n for n in workspace.held(Node) if n.domain == "STAGE" and (n.written_us or 0) >= self.began_us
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
                    self.writer("COPY", self.now_us).cover(node)


@dataclass
class _WithRecordedText:
    """DuckDB 1.5 keeps no SQL for a view that was made from a Python relation, but its edges do."""

    catalog: LiveCatalog
    view: Relation
    text: str | None

    def view_definition(self, view: Relation) -> str | None:
        return self.catalog.view_definition(view) or (self.text if view == self.view else None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.catalog, name)


def _covers(read: Node, written: Node) -> bool:
    return read is not written and stages.covers(read.object_name, written.object_name)
