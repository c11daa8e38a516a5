"""Events in, and the events that came in."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.routing import APIRoute

from lineage_db.service.events import values
from lineage_db.service.events.values import EventError, Json
from lineage_db.service.http.parameters import History, Paging, Reading, Segment
from lineage_db.service.http.responses import answer
from lineage_db.service.ingest.intake import Intake
from lineage_db.service.ingest.loading import load
from lineage_db.service.reads import event_log

router = APIRouter()

T = TypeVar("T")

_SMALL_BODY = 256 * 1024
_MAX_BATCH, _MAX_FAILURES_LISTED = 100_000, 1000
_TEXT, _FACETS = {"type": "string", "minLength": 1}, {"type": "object"}
_NAMED = {
    "type": "object",
    "required": ["namespace", "name"],
    "properties": {"namespace": _TEXT, "name": _TEXT, "facets": _FACETS},
}
_EVENT = {
    "description": "An OpenLineage run, job or dataset event: https://openlineage.io/spec/2-0-2/OpenLineage.json",
    "type": "object",
    "required": ["eventTime"],
    "anyOf": [{"required": ["run", "job"]}, {"required": ["job"]}, {"required": ["dataset"]}],
    "properties": {
        "eventTime": {"type": "string", "format": "date-time"},
        "eventType": {"enum": ["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"]},
        "run": {"type": "object", "required": ["runId"], "properties": {"runId": _TEXT, "facets": _FACETS}},
        "job": _NAMED,
        "dataset": _NAMED,
        "inputs": {"type": "array", "items": _NAMED},
        "outputs": {"type": "array", "items": _NAMED},
    },
}


class _PlainRoute(APIRoute):
    """A route from request to response. Resolving its parameters would take as long as reading an event."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


def _body(schema: Json) -> Json:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


async def post_event(request: Request) -> Response:
    """Take one event, or an array. Once it is acknowledged, it outlives the server's process."""
    batcher, body = request.app.state.batcher, await request.body()
    given = await _sized(body, _decode, body)
    if not isinstance(given, list):
        await batcher.accept(await _sized(body, batcher.intake.parse, given))
    elif report := await asyncio.to_thread(_take_batch, batcher.intake, given):
        first = report["failed_events"][0]
        return answer({"code": 400, "message": f"[{first['index']}] {first['reason']}", **report}, 400)
    return Response(status_code=201)


def add_post_event(root: APIRouter, prefix: str) -> None:
    """Nearly all requests are for this route, and an included router would add a tenth to their cost."""
    root.add_api_route(
        f"{prefix}/lineage",
        post_event,
        methods=["POST"],
        status_code=201,
        tags=["events"],
        openapi_extra=_body(_EVENT),
        route_class_override=_PlainRoute,
    )


@router.post(
    "/lineage/batch",
    status_code=204,
    responses={200: {"description": "Some events were refused; the others are kept."}},
    openapi_extra=_body({"type": "array", "items": _EVENT}),
)
async def post_batch(request: Request, history: History) -> Response:
    """Take an array of events."""
    given = await asyncio.to_thread(_decode, await request.body())
    if not isinstance(given, list):
        raise EventError("the body", "must be an array of events")
    report = await asyncio.to_thread(_take_batch, history.intake, given)
    return answer(report) if report else Response(status_code=204)


@router.get("/events/lineage")
def list_events(
    reader: Reading,
    page: Paging,
    before: str | None = None,
    after: str | None = None,
    direction: Annotated[Literal["desc", "asc", "DESC", "ASC"], Query(alias="sortDirection")] = "desc",
) -> Response:
    """Run events from `after` up to, but not at, `before`."""
    after_us = None if after is None else values.instant(after, "after")
    before_us = None if before is None else values.instant(before, "before")
    descending = direction.lower() == "desc"
    return answer(
        event_log.events(reader, page, after_us=after_us, before_us=before_us, descending=descending)
    )


@router.get("/events")
def list_all_events(reader: Reading, page: Paging) -> Response:
    """What `marquez-python` calls for `list_events()`."""
    return answer(event_log.events(reader, page))


@router.get("/events/{namespace:path}")
def list_namespace_events(reader: Reading, page: Paging, namespace: Segment) -> Response:
    """The run events of the jobs in a namespace."""
    return answer(event_log.events(reader, page, namespace=namespace))


async def _sized(body: bytes, work: Callable[[Any], T], given: Any) -> T:
    """Work on a large body goes to a thread, so that other requests go on."""
    return await asyncio.to_thread(work, given) if len(body) > _SMALL_BODY else work(given)


def _decode(body: bytes) -> Any:
    if values.has_too_many_values(body):
        raise HTTPException(413, f"the body {values.TOO_MANY_VALUES}")
    return values.decode(body)


def _take_batch(intake: Intake, events: list[Any]) -> Json | None:
    """The report that OpenLineage specifies, if any was refused."""
    if len(events) > _MAX_BATCH:
        raise HTTPException(413, f"the body has more than {_MAX_BATCH} events")
    listed, failed = [], 0
    for index, error in load(intake, enumerate(events)):
        failed += error is not None
        if error and failed <= _MAX_FAILURES_LISTED:
            listed.append({"index": index, "reason": str(error), "retriable": False})
    counts = {"received": len(events), "successful": len(events) - failed, "failed": failed}
    summary = {**counts, "retriable": 0, "non_retriable": failed}
    return {"status": "partial_success", "summary": summary, "failed_events": listed} if failed else None
