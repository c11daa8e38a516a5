"""Derives a view's edges again when what it names has changed. A view that no longer binds gets a gap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from lineage_db.catalog import Catalog
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.errors import describe, warn
from lineage_db.history.ledger import columns, edges
from lineage_db.history.ledger.nodes import as_relation
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import BROKEN, Node
from lineage_db.history.redaction import scrub_lineage
from lineage_db.history.store import literals
from lineage_db.model import LineageKind, ObjectKind, Relation
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch

#: Is told how many views are done, and how many are known.
Progress = Callable[[int, int], None]

_BROKEN_MESSAGE = "it cannot be read: a table, column or file that it names is missing or has changed"


def derive_stale(batch: Batch, progress: Progress | None) -> None:
    changed, done = batch.changed_names, 0
    has_new_files = any(fold(file.object_name) in changed for file in batch.written_files())
    while changed or batch.stale_views:
        if changed:
            _find_stale(batch, retry_broken=has_new_files and not done)
        changed.clear()
        stale, batch.stale_views = batch.stale_views, {}
        batch.load_inputs(stale)
        total = done + len(stale)
        for node, time_us in stale.items():
            _derive(batch, node, time_us)
            done += 1
            if progress:
                progress(done, total)


def _find_stale(batch: Batch, *, retry_broken: bool) -> None:
    changed = batch.changed_names
    names_one = f"system.main.list_has_any(depends_on, system.main.list_value({literals(sorted(changed))}))"
    for node in batch.find(Node, f"dropped_us IS NULL AND ({names_one} OR definition_hash = '{BROKEN}')"):
        time_us = max((changed.get(name, 0) for name in node.depends_on), default=0)
        if time_us > batch.planned_us.get(node, node.built_us or 0):
            batch.stale_views.setdefault(node, time_us)
        elif retry_broken and node.definition_hash == BROKEN:
            batch.stale_views.setdefault(node, batch.now_us)


def _derive(batch: Batch, node: Node, time_us: int) -> None:
    within = batch.containers.get(node.container)
    if within is None or node.dropped_us is not None:
        return
    writer = batch.writer("CREATE_VIEW", time_us)
    before = node.meaning()
    try:
        view = batch.catalog.relation(as_relation(node, within.catalog).parts)
        if view is None or view.kind != ObjectKind.VIEW:
            return
        live = batch.live_relations().get(node.address)
        definition_hash = live and live.definition_hash
        # While it does not bind, the edges from what is still there stay.
        if view.columns is not None or not node.depends_on:
            is_redefined = node.definition_hash not in (None, BROKEN, definition_hash)
            _plan(batch, writer, node, view, is_redefined=is_redefined)
    except Exception as error:
        warn(f"could not derive the lineage of view {node.object_name}", error)
        writer.note_on(node, "INTERNAL_ERROR", describe(error))
        return
    if view.columns is None and node.definition_hash != BROKEN:
        writer.note_on(node, "BROKEN_VIEW", _BROKEN_MESSAGE)
    node.definition_hash = BROKEN if view.columns is None else definition_hash
    batch.save(node)
    if node.meaning() != before:
        batch.changed_names[fold(node.object_name)] = time_us


def _plan(batch: Batch, writer: Writer, node: Node, view: Relation, *, is_redefined: bool) -> None:
    from lineage_db.planner import plan_view

    last = max(batch.edges_into(node), key=lambda edge: edge.event_us, default=None)
    catalog = _WithRecordedText(batch.catalog, view, last.query_text if last else None)
    plan = plan_view(view, cast(Catalog, catalog))
    lineage = batch.redact(scrub_lineage(plan.lineage, catalog.view_definition(view)))
    if is_redefined:
        node.statement_hash = None
    elif last:
        writer.continue_from(last)
    edges.end_inputs(batch, node, writer.time_us)
    node.definition_hash = None
    for target in lineage.targets:
        columns.replace_all(
            node, batch.storable(view.columns or target.written), writer.time_us, retire=False
        )
        writer.connect(node, target, LineageKind.CREATE_VIEW, is_respelled=not is_redefined)
    for gap in lineage.gaps:
        writer.note(gap if gap.relation else replace(gap, relation=view))
    node.depends_on = sorted(plan.names)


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
