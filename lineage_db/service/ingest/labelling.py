"""What users say through the API: descriptions, tags, and what to hide."""

from __future__ import annotations

from collections.abc import Iterable

from lineage_db.history.ids import derive
from lineage_db.history.ledger import annotation, columns
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Node
from lineage_db.service.events.values import prose, word
from lineage_db.service.ingest.records import Label, Subject
from lineage_db.text.names import fold
from lineage_db.text.redact import scrub_text


def label(batch: Batch, kind: str, name: str, **properties: object) -> Label:
    key = derive("label", kind, word(name, "name"))
    found = batch.get(Label, key) or Label(key, kind, name, batch.now_us, batch.now_us)
    found.updated_us = batch.now_us
    for field, value in properties.items():
        found.properties[field] = prose(scrub_text(value)) if isinstance(value, str) else value
    batch.save(found)
    return found


def hide(batch: Batch, kind: str, subjects: Iterable[Subject]) -> None:
    """Until something later happens to it."""
    hidden = list(subjects)
    batch.load_keys(Label, (derive("label", kind, each.record_key) for each in hidden))
    for subject in hidden:
        label(batch, kind, subject.record_key, hidden_through_us=subject.updated_us)


def tag_job(batch: Batch, job_id: str, tag: str, *, present: bool) -> None:
    properties = label(batch, "job", job_id).properties
    properties["tags"] = _changed(properties.get("tags", []), tag, present)


def tag_dataset(batch: Batch, node_id: str, field: str | None, tag: str, *, present: bool) -> bool:
    """The tag is the one that `con.lineage.tag` sets. Returns whether the field exists."""
    node = batch.get(Node, node_id)
    if node is None:
        return False
    column = None if field is None else columns.present(node).get(fold(field))
    if field is not None and column is None:
        return False
    column_id = column["column_id"] if column else None
    if present:
        annotation.add(batch, node, annotation.make(annotation.TAG, word(tag, "tag"), column_id))
    else:
        annotation.remove(batch, node, annotation.make(annotation.TAG, tag, column_id))
    return True


def _changed(tags: list[str], tag: str, present: bool) -> list[str]:
    return sorted({*tags, word(tag, "tag")} if present else set(tags) - {tag})
