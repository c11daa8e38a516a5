"""Namespaces, sources, tags and search. Each exists once something uses it, or a label describes it."""

from __future__ import annotations

from collections.abc import Iterator

from lineage_db.service.events.values import Json, timestamp
from lineage_db.service.ingest.queries import query
from lineage_db.service.ingest.records import Label, Subject
from lineage_db.service.reads import datasets, jobs
from lineage_db.service.reads.datasets import Named
from lineage_db.service.reads.entities import JobNode, NotFound
from lineage_db.service.reads.graph_index import GraphIndex
from lineage_db.service.reads.reader import RequestReader


def datasets_in(index: GraphIndex, namespace: str | None) -> list[Named]:
    """By name. A table that we saw dropped is left out, unless events speak of it."""
    found = [
        (node, name)
        for name, node in index.dataset_names.items()
        if namespace in (None, name[0]) and not node.is_hidden and (node.spellings or not node.is_dropped)
    ]
    return sorted(found, key=lambda named: named[1])


def jobs_in(index: GraphIndex, namespace: str | None) -> list[JobNode]:
    """Last updated first."""
    found = [
        job for job in index.jobs.values() if namespace in (None, job.about.namespace) and not job.is_hidden
    ]
    return sorted(found, key=lambda job: (-job.about.updated_us, job.about.namespace, job.about.name))


def namespaces(index: GraphIndex) -> dict[str, Json]:
    used = [(name[0], node.about) for node, name in datasets_in(index, None)]
    used += [(job.about.namespace, job.about) for job in jobs_in(index, None)]
    in_use = {name for name, _ in used}
    return {
        name: {
            **_dated(label),
            "ownerName": label.properties.get("ownerName", "anonymous"),
            "description": label.properties.get("description"),
            "isHidden": bool(label.properties.get("isHidden")) and name not in in_use,
        }
        for name, label in _merged(index, "namespace", used).items()
    }


def namespace(index: GraphIndex, name: str) -> Json:
    found = namespaces(index)
    if name in found:
        return found[name]
    if name != "default":
        raise NotFound("Namespace", name)
    # Marquez always has this one, and its page begins with it.
    return {
        **_dated(Label("", "", name, 0, 0)),
        "ownerName": "anonymous",
        "description": None,
        "isHidden": False,
    }


def sources(index: GraphIndex) -> dict[str, Json]:
    used = [(datasets.source_of(node, name[0]), node.about) for node, name in datasets_in(index, None)]
    urls = {name: url for (name, url), _ in sorted(used, key=lambda use: use[1].updated_us) if url}
    shown = {}
    for name, label in _merged(index, "source", [(source[0], about) for source, about in used]).items():
        url = urls.get(name, "")
        scheme = url.removeprefix("jdbc:").partition(":")[0].upper()
        type_ = "POSTGRESQL" if scheme == "POSTGRES" else scheme or "UNKNOWN"
        shown[name] = {
            **_dated(label),
            "type": type_,
            "connectionUrl": url,
            "description": None,
            **label.properties,
        }
    return shown


def tags(reader: RequestReader) -> list[Json]:
    index = reader.index
    labels = index.labels["tag"]
    names = {*labels, *(name for (name,) in query(reader.store, "tags"))}
    names.update(tag for node in index.datasets.values() for tag, _ in node.about.gist("tags") or ())
    names.update(tag for job in index.jobs.values() for tag in jobs.tags_of(job))
    return [
        {"name": name, "description": labels[name].properties.get("description") if name in labels else None}
        for name in sorted(names)
    ]


def searchable(index: GraphIndex, namespace: str | None) -> Iterator[tuple[str, tuple[str, str], int]]:
    """The type, namespace and name, and last update of each dataset and job."""
    for node, name in datasets_in(index, namespace):
        yield "DATASET", name, node.about.updated_us
    for job in jobs_in(index, namespace):
        yield "JOB", (job.about.namespace, job.about.name), job.about.updated_us


def _merged(index: GraphIndex, kind: str, used: list[tuple[str, Subject]]) -> dict[str, Label]:
    """By name: the labels, with the times of what uses each."""
    found = {name: Label(**vars(label)) for name, label in index.labels[kind].items()}
    for name, about in used:
        label = found.setdefault(name, Label("", kind, name, about.created_us, about.updated_us))
        label.created_us = min(label.created_us, about.created_us)
        label.updated_us = max(label.updated_us, about.updated_us)
    return dict(sorted(found.items()))


def _dated(label: Label) -> Json:
    return {
        "name": label.name,
        "createdAt": timestamp(label.created_us),
        "updatedAt": timestamp(label.updated_us),
    }
