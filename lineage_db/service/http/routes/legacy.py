"""The writes that Marquez has deprecated and `marquez-python` still offers. Most become an event."""

from __future__ import annotations

import uuid
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from lineage_db.capture import access
from lineage_db.history import clock
from lineage_db.service.events.values import Json, instant, named, timestamp
from lineage_db.service.http.parameters import History, Reading, Segment
from lineage_db.service.http.routes.datasets import get_dataset
from lineage_db.service.http.routes.jobs import JOB, get_job, get_run
from lineage_db.service.http.routes.listings import Description, get_source
from lineage_db.service.ingest import labelling
from lineage_db.service.reads import jobs, runs
from lineage_db.service.reads.reader import ReaderFactory
from lineage_db.text.redact import scrub_name

router = APIRouter(deprecated=True)


class _Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class DatasetId(_Body):
    namespace: str
    name: str


class DatasetField(_Body):
    name: str
    type: str | None = None
    description: str | None = None
    tags: list[str] | None = None


class DatasetMeta(_Body):
    type: Literal["DB_TABLE", "STREAM"]
    physical_name: str
    source_name: str
    description: str | None = None
    fields: list[DatasetField] = []
    tags: list[str] = []


class JobMeta(_Body):
    type: Literal["BATCH", "STREAM", "SERVICE"]
    inputs: list[DatasetId] = []
    outputs: list[DatasetId] = []
    location: str | None = None
    description: str | None = None


class RunMeta(_Body):
    id: uuid.UUID | None = None
    nominal_start_time: str | None = None
    nominal_end_time: str | None = None
    args: dict[str, str] | None = None


@router.put("/sources/{source}")
def put_source(
    history: History,
    source: Segment,
    kind: Annotated[str, Body(alias="type")],
    url: Annotated[str, Body(alias="connectionUrl")],
    description: Description = None,
) -> Response:
    source = scrub_name(source)
    with access.editing(history.intake.con) as batch:
        labelling.label(batch, "source", source, type=kind, connectionUrl=url, description=description)
    return get_source(history, source)


@router.put("/namespaces/{namespace}/datasets/{dataset}")
def put_dataset(history: History, namespace: Segment, dataset: Segment, meta: DatasetMeta) -> Response:
    tags = [{"key": tag, "field": field.name} for field in meta.fields for tag in field.tags or ()]
    facets = {
        "schema": {"fields": [field.model_dump(exclude={"tags"}) for field in meta.fields]},
        "documentation": {"description": meta.description},
        "dataSource": {"name": meta.source_name},
        "datasetType": {"datasetType": "TABLE" if meta.type == "DB_TABLE" else meta.type},
        "tags": {"tags": [*({"key": tag} for tag in meta.tags), *tags]},
        "marquez_dataset": {"physicalName": meta.physical_name},
    }
    _send(history, {"dataset": {"namespace": namespace, "name": dataset, "facets": facets}})
    return get_dataset(history, *named("dataset", namespace, dataset)[:2])


@router.put(JOB)
def put_job(history: History, namespace: Segment, job: Segment, meta: JobMeta) -> Response:
    facets = {
        "jobType": {"processingType": "STREAMING" if meta.type == "STREAM" else meta.type},
        "documentation": {"description": meta.description},
        "sourceCodeLocation": {"url": meta.location},
    }
    datasets = meta.model_dump(include={"inputs", "outputs"})
    _send(history, {"job": {"namespace": namespace, "name": job, "facets": facets}, **datasets})
    return get_job(history, *named("job", namespace, job)[:2])


@router.post(JOB + "/runs", status_code=201)
def create_run(
    history: History, reader: Reading, namespace: Segment, job: Segment, meta: RunMeta | None = None
) -> Response:
    meta, current = meta or RunMeta(), jobs.brief(reader.index.job(namespace, job))
    run_id = meta.id or uuid.uuid4()
    times = meta.model_dump(
        include={"nominal_start_time", "nominal_end_time"}, by_alias=True, exclude_none=True
    )
    facets = {"nominalTime": times, "marquez_args": {"args": meta.args} if meta.args else {}}
    run = {"runId": str(run_id), "facets": {name: facet for name, facet in facets.items() if facet}}
    located = {"sourceCodeLocation": {"url": current["location"]}} if current["location"] else {}
    event = {"run": run, "job": {**current["id"], "facets": located}}
    _send(history, {**event, "inputs": current["inputs"], "outputs": current["outputs"]})
    response = get_run(history, run_id)
    response.status_code = 201
    return response


@router.post("/jobs/runs/{run}/{action}")
def mark_run(
    history: History,
    reader: Reading,
    run: uuid.UUID,
    action: Literal["start", "complete", "fail", "abort"],
    at: str | None = None,
) -> Response:
    about = runs.one(reader, str(run)).job.about
    event: Json = {
        "eventType": action,
        "run": {"runId": str(run)},
        "job": {"namespace": about.namespace, "name": about.name},
    }
    _send(history, event | ({} if at is None else {"eventTime": timestamp(instant(at, "at"))}))
    return get_run(history, run)


def _send(history: ReaderFactory, event: Json) -> None:
    intake = history.intake
    intake.accept([intake.parse({"eventTime": timestamp(clock.now_us()), **event})])
