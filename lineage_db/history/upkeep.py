"""What users do to a history directly: vacuum it, let edges expire, name a stage."""

from __future__ import annotations

from lineage_db.history import tables
from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses, columns, edges, logic, paths
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.ledger.rebuilds import move_outputs
from lineage_db.history.records import POSSIBLE, Edge, NamedStage, Node
from lineage_db.model import Column, LineageKind, ObjectKind, Relation
from lineage_db.text.names import literal


def vacuum(batch: Batch, before_us: int) -> int:
    """Remove what had ended by a moment and feeds nothing that lives. Returns the number of edges removed."""
    store = batch.store
    rows = store.run(tables.sql("vacuum", schema=store.schema, before_us=before_us))
    for table, key, _ in rows:
        batch.delete_stored(table, key)
    # `as_of` is still exact from the moment when the last of those ended.
    ended = [ended_us for _, _, ended_us in rows if ended_us]
    if ended:
        batch.settings["vacuumed_us"] = max(*ended, int(store.settings().get("vacuumed_us", 0)))
    return sum(table == Edge.TABLE for table, _, _ in rows)


def expire(batch: Batch, retention_us: int, now_us: int) -> None:
    """End the DML edges that no statement has renewed within the retention period."""
    cutoff = now_us - retention_us
    for edge in batch.find(Edge, f"lineage_kind = 'DML' AND ended_us IS NULL AND event_us < {cutoff}"):
        if (
            edge.lineage_kind == LineageKind.DML
            and edge.event_us < cutoff
            and edge.origin in ("observed", POSSIBLE)
        ):
            edges.end(batch, edge, edge.event_us + retention_us)


def define_stage(batch: Batch, name: str, prefix: str) -> None:
    """Name a prefix, and fold the stages already recorded under it into the named one."""
    batch.save(NamedStage(derive("stage", prefix), name, prefix))
    relation = Relation("", "", name, ObjectKind.STAGE, "file", location=addresses.STAGE_NAMESPACE)
    stage = batch.existing(relation, batch.origin, batch.now_us)
    for file in batch.find(
        Node, f"domain = 'STAGE' AND system.main.starts_with(object_name, {literal(prefix)})"
    ):
        if file.domain == ObjectKind.STAGE and file is not stage and paths.is_under(file.object_name, prefix):
            _fold_into(batch, stage, file, batch.now_us)


def _fold_into(batch: Batch, stage: Node, file: Node, now_us: int) -> None:
    theirs = columns.by_name(file)
    columns.add_missing(stage, [Column(c["name"], type=c["type"]) for c in theirs.values()], now_us)
    ours = columns.ids(stage)
    ids = {column["column_id"]: ours[name] for name, column in theirs.items()}
    stage.written_us = max(stage.written_us or 0, file.written_us or 0) or None
    batch.save(stage)
    for edge in batch.edges_into(file):
        batch.delete(edge)
        if edge.ended_us is None and edge.source_lineage_key != stage.record_key:
            moved = edges.with_columns(edge, ids)
            moved.target_lineage_key = stage.record_key
            edges.add(batch, moved, now_us)
    for edge in batch.edges_out_of(file):
        edge.source_build = edge.source_build and file.build  # a named stage has no builds
    logic.forget(batch, file)
    move_outputs(batch, file, stage, ids)
