"""Namespaces, sources, tags, search and statistics."""

from __future__ import annotations

from datetime import UTC, date
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fastapi import APIRouter, Body, Query, Response

from lineage_db.capture import access
from lineage_db.errors import LineageError
from lineage_db.service.events.values import instant, timestamp
from lineage_db.service.http.parameters import MAX_LIMIT, History, Paging, Reading, Segment
from lineage_db.service.http.responses import answer
from lineage_db.service.ingest import labelling
from lineage_db.service.reads import event_log, listings
from lineage_db.service.reads.entities import NotFound
from lineage_db.text.redact import scrub_name

router = APIRouter()

Description = Annotated[str | None, Body(embed=True)]


@router.get("/namespaces")
def list_namespaces(reader: Reading, page: Paging) -> Response:
    found = list(listings.namespaces(reader.index).values())
    return answer({"namespaces": found[page.slice], "totalCount": len(found)})


@router.get("/namespaces/{namespace}")
def get_namespace(history: History, namespace: Segment) -> Response:
    with history.reading() as reader:
        return answer(listings.namespace(reader.index, namespace))


@router.put("/namespaces/{namespace}")
def put_namespace(
    history: History,
    namespace: Segment,
    owner: Annotated[str, Body(alias="ownerName")],
    description: Description = None,
) -> Response:
    namespace = scrub_name(namespace)
    with access.editing(history.intake.con) as batch:
        labelling.label(
            batch, "namespace", namespace, ownerName=owner, description=description, isHidden=False
        )
    return get_namespace(history, namespace)


@router.delete("/namespaces/{namespace}")
def hide_namespace(history: History, reader: Reading, namespace: Segment) -> Response:
    """Hide it from this API, with its jobs and datasets, until a later event names it."""
    index = reader.index
    listings.namespace(index, namespace)
    with access.editing(history.intake.con) as batch:
        labelling.label(batch, "namespace", namespace, isHidden=True)
        labelling.hide(batch, "job", (job.about for job in listings.jobs_in(index, namespace)))
        labelling.hide(batch, "dataset", (node.about for node, _ in listings.datasets_in(index, namespace)))
    return get_namespace(history, namespace)


@router.get("/sources")
def list_sources(reader: Reading, page: Paging) -> Response:
    found = list(listings.sources(reader.index).values())
    return answer({"sources": found[page.slice], "totalCount": len(found)})


@router.get("/sources/{source}")
def get_source(history: History, source: Segment) -> Response:
    with history.reading() as reader:
        found = listings.sources(reader.index)
    if source not in found:
        raise NotFound("Source", source)
    return answer(found[source])


@router.get("/tags")
def list_tags(reader: Reading, page: Paging) -> Response:
    found = listings.tags(reader)
    return answer({"tags": found[page.slice], "totalCount": len(found)})


@router.put("/tags/{tag}")
def put_tag(history: History, tag: Segment, description: Description = None) -> Response:
    with access.editing(history.intake.con) as batch:
        label = labelling.label(batch, "tag", tag, description=description)
    return answer({"name": tag, **label.properties})


@router.get("/search")
def search(
    reader: Reading,
    q: Annotated[str, Query(min_length=1)],
    kind: Annotated[str | None, Query(alias="filter", pattern="(?i)^(dataset|job)$")] = None,
    sort: Annotated[str, Query(pattern="(?i)^(name|updated?_at)$")] = "NAME",
    limit: Annotated[int, Query(ge=0)] = 10,
    namespace: str | None = None,
    before: date | None = None,
    after: date | None = None,
) -> Response:
    """The datasets and jobs whose names hold `q`, in any case."""
    found = [
        (type_, name, time_us)
        for type_, name, time_us in listings.searchable(reader.index, namespace)
        if q.casefold() in name[1].casefold() and type_ == (kind or type_).upper()
        if before is None or time_us < instant(before.isoformat(), "before")
        if after is None or time_us >= instant(after.isoformat(), "after")
    ]
    found.sort(key=lambda each: (0 if sort.upper() == "NAME" else -each[2], each[1][::-1]))
    results = [
        {
            "type": type_,
            "name": name,
            "namespace": where,
            "updatedAt": timestamp(time_us),
            "nodeId": f"{type_.lower()}:{where}:{name}",
        }
        for type_, (where, name), time_us in found[: min(limit, MAX_LIMIT)]
    ]
    return answer({"totalCount": len(results), "results": results})


@router.get("/stats/{subject}")
def get_stats(
    reader: Reading,
    subject: Literal["lineage-events", "jobs", "datasets", "sources"],
    period: Literal["DAY", "WEEK"] = "DAY",
    timezone: Annotated[str | None, Query(max_length=64)] = None,
) -> Response:
    """A day by the hour, or a week by the day: events of each type, or how many things existed."""
    try:
        spans = event_log.intervals(period, ZoneInfo(timezone) if timezone else UTC)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise LineageError("timezone must be a name such as Europe/Paris") from None
    index = reader.index
    if subject == "lineage-events":
        return answer(event_log.event_counts(reader, spans))
    if subject == "jobs":
        created = [job.about.created_us for job in listings.jobs_in(index, None)]
    elif subject == "datasets":
        created = [node.about.created_us for node in {node for node, _ in listings.datasets_in(index, None)}]
    else:
        created = [instant(source["createdAt"], "createdAt") for source in listings.sources(index).values()]
    return answer(event_log.running_totals(created, spans))
