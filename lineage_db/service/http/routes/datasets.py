"""Datasets, their versions and their tags."""

from __future__ import annotations

from uuid import UUID

from fastapi import APIRouter, Response

from lineage_db.capture import access
from lineage_db.service.http.parameters import History, Paging, Reading, Segment
from lineage_db.service.http.responses import answer
from lineage_db.service.ingest import labelling
from lineage_db.service.reads import datasets, listings
from lineage_db.service.reads.entities import NotFound
from lineage_db.service.reads.reader import ReaderFactory

router = APIRouter(prefix="/namespaces/{namespace}/datasets")


@router.get("")
def list_datasets(reader: Reading, page: Paging, namespace: Segment) -> Response:
    listings.namespace(reader.index, namespace)
    found = listings.datasets_in(reader.index, namespace)
    return answer({"datasets": datasets.render(reader, found[page.slice]), "totalCount": len(found)})


@router.get("/{dataset}")
def get_dataset(history: History, namespace: Segment, dataset: Segment) -> Response:
    with history.reading() as reader:
        node = reader.index.dataset(namespace, dataset)
        return answer(datasets.render(reader, [(node, (namespace, dataset))])[0])


@router.delete("/{dataset}")
def hide_dataset(history: History, reader: Reading, namespace: Segment, dataset: Segment) -> Response:
    """Hide it from this API until a later event names it."""
    shown = get_dataset(history, namespace, dataset)
    with access.editing(history.intake.con) as batch:
        labelling.hide(batch, "dataset", [reader.index.dataset(namespace, dataset).about])
    return shown


@router.get("/{dataset}/versions")
def list_dataset_versions(reader: Reading, page: Paging, namespace: Segment, dataset: Segment) -> Response:
    node = reader.index.dataset(namespace, dataset)
    found = datasets.versions(reader, node)
    shown = datasets.render_versions(reader, (node, (namespace, dataset)), found[page.slice])
    return answer({"versions": shown, "totalCount": len(found)})


@router.get("/{dataset}/versions/{version}")
def get_dataset_version(reader: Reading, namespace: Segment, dataset: Segment, version: UUID) -> Response:
    node = reader.index.dataset(namespace, dataset)
    found = datasets.find_version(reader, node, str(version))
    return answer(datasets.render_versions(reader, (node, (namespace, dataset)), [found])[0])


@router.post("/{dataset}/tags/{tag}")
def tag_dataset(history: History, namespace: Segment, dataset: Segment, tag: Segment) -> Response:
    return _tag(history, namespace, dataset, None, tag, present=True)


@router.delete("/{dataset}/tags/{tag}")
def untag_dataset(history: History, namespace: Segment, dataset: Segment, tag: Segment) -> Response:
    return _tag(history, namespace, dataset, None, tag, present=False)


@router.post("/{dataset}/fields/{field}/tags/{tag}")
def tag_field(
    history: History, namespace: Segment, dataset: Segment, field: Segment, tag: Segment
) -> Response:
    return _tag(history, namespace, dataset, field, tag, present=True)


@router.delete("/{dataset}/fields/{field}/tags/{tag}")
def untag_field(
    history: History, namespace: Segment, dataset: Segment, field: Segment, tag: Segment
) -> Response:
    return _tag(history, namespace, dataset, field, tag, present=False)


def _tag(
    history: ReaderFactory, namespace: str, dataset: str, field: str | None, tag: str, *, present: bool
) -> Response:
    with history.reading() as reader:
        node = reader.index.dataset(namespace, dataset)
    with access.editing(history.intake.con) as batch:
        exists = labelling.tag_dataset(batch, node.id, field, tag, present=present)
    if not exists:
        raise NotFound("Field", field)
    return get_dataset(history, namespace, dataset)
