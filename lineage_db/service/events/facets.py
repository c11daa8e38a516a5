"""What the standard facets mean. Facets come in sets, and most sets come again with every run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from lineage_db.service.events import flows
from lineage_db.service.events.flows import Feed, is_field
from lineage_db.service.events.values import DECODER, Json, Name, mapping, name_in, objects, prose, word

#: The gist of a facet that was sent with `_deleted`.
DELETED = False


@dataclass(frozen=True)
class Meaning:
    #: For each facet, the small part of it that reads need; None for most.
    gists: Json = field(default_factory=dict)
    #: On a dataset: its `lineage` and `columnLineage`, by those names. None where one was deleted.
    feeds: dict[str, Feed | None] = field(default_factory=dict)
    #: On a job: its `lineage`, if it has one.
    targets: dict[Name, Feed] | None = None
    symlinks: tuple[Name, ...] = ()
    renamed_from: Name | None = None
    query: str | None = None

    def mentioned(self) -> set[Name]:
        feeds = (*self.feeds.values(), *(self.targets or {}).values())
        sources = {flow.source for feed in feeds if feed for flow in feed.flows}
        return {*sources, *(self.targets or ()), *self.symlinks, *filter(None, [self.renamed_from])}


NOTHING = Meaning()


@lru_cache(maxsize=8192)
def of_dataset(text: str) -> Meaning:
    facets, gists = _read(text, _DATASET_GISTS)
    readers: dict[str, Callable[[Json, str], Feed]] = {
        "columnLineage": flows.from_column_lineage,
        "lineage": flows.from_lineage,
    }
    feeds = {
        name: read(facets[name], name) if name in facets else None
        for name, read in readers.items()
        if name in gists
    }
    links = objects(facets.get("symlinks", {}).get("identifiers"), "symlinks.identifiers")
    at = "lifecycleStateChange.previousIdentifier"
    previous = mapping(facets.get("lifecycleStateChange", {}).get("previousIdentifier"), at)
    return Meaning(
        gists,
        feeds,
        symlinks=tuple(name_in(link, "dataset", where) for where, link in links),
        renamed_from=name_in(previous, "dataset", at) if previous else None,
    )


@lru_cache(maxsize=8192)
def of_job(text: str) -> Meaning:
    facets, gists = _read(text, _JOB_GISTS)
    targets = flows.from_job_lineage(facets.get("lineage", {}), "lineage") if "lineage" in gists else None
    return Meaning(gists, targets=targets, query=prose(facets.get("sql", {}).get("query")))


def is_deleted(facet: Any) -> bool:
    return isinstance(facet, dict) and facet.get("_deleted") is True


def _read(text: str, readers: dict[str, Callable[[Json], Any]]) -> tuple[dict[str, Json], Json]:
    facets: dict[str, Json] = {}
    gists: Json = {}
    for name, facet in DECODER.decode(text).items():
        if facet is None:
            continue
        if is_deleted(facet):
            gists[name] = DELETED
        elif name in readers:
            facets[name] = mapping(facet, name)
            gists[name] = readers[name](facet)
        else:
            gists[word(name, "(a facet's name)")] = None
    return facets, gists


def _fields(owner: Json, at: str = "schema", prefix: str = "") -> Iterator[list[str | None]]:
    """[name, type, description]. A nested field follows its parent, as `parent.child`."""
    listed = [pair for pair in objects(owner.get("fields"), f"{at}.fields") if not is_field(pair[1])]
    if all(isinstance(item.get("ordinal_position"), int) for _, item in listed):
        listed.sort(key=lambda pair: pair[1]["ordinal_position"])
    for where, item in listed:
        name = prefix + word(item.get("name"), f"{where}.name")
        yield [name, prose(item.get("type")), prose(item.get("description"))]
        yield from _fields(item, where, f"{name}.")


def _tags(facet: Json) -> list[list[str | None]]:
    """[tag, field]. A tag is its key, and its value unless that is `true`."""
    found = []
    for _, tag in objects(facet.get("tags"), "tags.tags"):
        key, value = prose(tag.get("key")), prose(tag.get("value"))
        if key:
            found.append([key if value in (None, "true") else f"{key}:{value}", prose(tag.get("field"))])
    return found


def _text_at(key: str) -> Callable[[Json], str | None]:
    return lambda facet: prose(facet.get(key))


def _no_gist(facet: Json) -> None:
    return None


_DATASET_GISTS: dict[str, Callable[[Json], Any]] = {
    "schema": lambda facet: list(_fields(facet)),
    "documentation": _text_at("description"),
    "dataSource": lambda facet: [prose(facet.get("name")), prose(facet.get("uri"))],
    "lifecycleStateChange": _text_at("lifecycleStateChange"),
    "datasetType": _text_at("datasetType"),
    "tags": _tags,
    "marquez_dataset": _text_at("physicalName"),
    **dict.fromkeys(("columnLineage", "lineage", "symlinks"), _no_gist),
}
_JOB_GISTS: dict[str, Callable[[Json], Any]] = {
    "documentation": _text_at("description"),
    "sourceCodeLocation": _text_at("url"),
    "jobType": _text_at("processingType"),
    "dbt_node": _text_at("unique_id"),
    "tags": _tags,
    **dict.fromkeys(("sql", "lineage"), _no_gist),
}
