"""Finds the node that a UUID or a Marquez node id means."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from lineage_db.errors import LineageError
from lineage_db.service.ingest.queries import id_list, query
from lineage_db.service.reads.entities import DatasetNode, JobNode, NotFound
from lineage_db.service.reads.reader import ColumnNode, RequestReader
from lineage_db.text.names import fold

GraphNode: TypeAlias = DatasetNode | JobNode | ColumnNode

_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_VERSIONED = re.compile(f"(.*)#({_UUID})", re.DOTALL | re.IGNORECASE)
_KINDS = ("dataset", "job", "datasetField")


class Found(NamedTuple):
    node: GraphNode
    #: As the id spells it. A dataset with several names is shown under those of this namespace.
    namespace: str | None = None
    version: str | None = None


def marquez_id(node: GraphNode, namespace: str | None) -> str:
    if isinstance(node, JobNode):
        return f"job:{node.about.namespace}:{node.about.name}"
    if isinstance(node, DatasetNode):
        return ":".join(("dataset", *node.name_in(namespace)))
    return ":".join(("datasetField", *node.dataset.name_in(namespace), node.name))


def find(reader: RequestReader, node_id: str) -> Found:
    """Nothing in a Marquez id is escaped, so each way to split it is held against the names that exist."""
    if re.fullmatch(_UUID, node_id.lower()):
        found = _by_uuid(reader, node_id.lower())
    else:
        kind, _, rest = node_id.partition(":")
        if kind not in _KINDS or ":" not in rest:
            forms = "dataset:NAMESPACE:NAME, job:NAMESPACE:NAME or datasetField:NAMESPACE:NAME:FIELD"
            raise LineageError(f"nodeId must be a UUID, {forms}")
        found = next(_readings(reader, kind, rest), None)
        if found is None and (versioned := _VERSIONED.fullmatch(rest)):
            found = next(_readings(reader, kind, versioned[1]), None)
            found = found and found._replace(version=versioned[2].lower())
    if found is None or (found.node.dataset if isinstance(found.node, ColumnNode) else found.node).is_hidden:
        raise NotFound("Node", node_id)
    return found


def _by_uuid(reader: RequestReader, key: str) -> Found | None:
    index = reader.index
    if node := index.datasets.get(key) or index.jobs.get(key):
        return Found(node)
    owners = (
        index.datasets.get(owner) for (owner,) in query(reader.store, "column_owner", ids=id_list([key]))
    )
    return next((Found(c) for owner in owners if owner for c in reader.columns(owner) if c.id == key), None)


def _splits(text: str) -> Iterator[tuple[str, str]]:
    return ((text[: colon.start()], text[colon.end() :]) for colon in re.finditer(":", text))


def _readings(reader: RequestReader, kind: str, text: str) -> Iterator[Found]:
    index = reader.index
    namespaces = {namespace for namespace, _ in index.dataset_names}
    for namespace, rest in _splits(text):
        if kind != "datasetField":
            names = index.job_names if kind == "job" else index.dataset_names
            if node := names.get((namespace, rest)):
                yield Found(node, namespace)
        elif namespace in namespaces:
            for name, field in _splits(rest):
                if dataset := index.dataset_names.get((namespace, name)):
                    columns = (c for c in reader.columns(dataset) if fold(c.name) == fold(field))
                    yield from (Found(column, namespace) for column in columns)
