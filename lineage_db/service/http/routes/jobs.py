"""Jobs, their versions, runs and tags."""

from __future__ import annotations

from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Query, Response

from lineage_db.capture import access
from lineage_db.service.http.parameters import History, Paging, Reading, Segment
from lineage_db.service.http.responses import answer
from lineage_db.service.ingest import labelling
from lineage_db.service.reads import jobs, listings, runs
from lineage_db.service.reads.entities import Page
from lineage_db.service.reads.reader import ReaderFactory, RequestReader

router = APIRouter()

JOB = "/namespaces/{namespace}/jobs/{job}"
_States = Annotated[
    list[Literal["NEW", "RUNNING", "COMPLETED", "ABORTED", "FAILED"]] | None, Query(alias="lastRunStates")
]


@router.get("/jobs")
def list_all_jobs(reader: Reading, page: Paging, states: _States = None) -> Response:
    return _list(reader, page, None, states)


@router.get("/namespaces/{namespace}/jobs")
def list_jobs(reader: Reading, page: Paging, namespace: Segment, states: _States = None) -> Response:
    listings.namespace(reader.index, namespace)
    return _list(reader, page, namespace, states)


@router.get(JOB)
def get_job(history: History, namespace: Segment, job: Segment) -> Response:
    with history.reading() as reader:
        return answer(jobs.render(reader, [reader.index.job(namespace, job)])[0])


@router.delete(JOB)
def hide_job(history: History, reader: Reading, namespace: Segment, job: Segment) -> Response:
    """Hide it from this API until it runs again."""
    shown = get_job(history, namespace, job)
    with access.editing(history.intake.con) as batch:
        labelling.hide(batch, "job", [reader.index.job(namespace, job).about])
    return shown


@router.get(JOB + "/versions")
def list_job_versions(reader: Reading, page: Paging, namespace: Segment, job: Segment) -> Response:
    found = reader.index.job(namespace, job)
    versions = jobs.versions(reader, found)
    return answer(
        {"versions": jobs.render_versions(reader, found, versions[page.slice]), "totalCount": len(versions)}
    )


@router.get(JOB + "/versions/{version}")
def get_job_version(reader: Reading, namespace: Segment, job: Segment, version: UUID) -> Response:
    found = reader.index.job(namespace, job)
    return answer(jobs.render_versions(reader, found, [jobs.find_version(reader, found, str(version))])[0])


@router.get(JOB + "/runs")
def list_runs(reader: Reading, page: Paging, namespace: Segment, job: Segment) -> Response:
    found = reader.index.job(namespace, job)
    listed = runs.newest(reader, [found], page)[found]
    return answer({"runs": runs.render(reader, listed), "totalCount": runs.count(reader, found)})


@router.get("/jobs/runs/{run}")
def get_run(history: History, run: UUID) -> Response:
    with history.reading() as reader:
        return answer(runs.render(reader, [runs.one(reader, str(run))])[0])


@router.get("/jobs/runs/{run}/facets")
def get_run_facets(
    reader: Reading, run: UUID, owner: Annotated[Literal["run", "job", "RUN", "JOB"], Query(alias="type")]
) -> Response:
    facets = runs.facets(reader, runs.one(reader, str(run)), of_job=owner.lower() == "job")
    return answer({"runId": str(run), "facets": facets})


@router.post(JOB + "/tags/{tag}")
def tag_job(history: History, namespace: Segment, job: Segment, tag: Segment) -> Response:
    return _tag(history, namespace, job, tag, present=True)


@router.delete(JOB + "/tags/{tag}")
def untag_job(history: History, namespace: Segment, job: Segment, tag: Segment) -> Response:
    return _tag(history, namespace, job, tag, present=False)


def _list(reader: RequestReader, page: Page, namespace: str | None, states: _States) -> Response:
    found = listings.jobs_in(reader.index, namespace)
    if states:
        found = [job for job in found if (run := job.latest_run()) and run["state"] in states]
    return answer({"jobs": jobs.render(reader, found[page.slice]), "totalCount": len(found)})


def _tag(history: ReaderFactory, namespace: str, job: str, tag: str, *, present: bool) -> Response:
    with history.reading() as reader:
        found = reader.index.job(namespace, job)
    with access.editing(history.intake.con) as batch:
        labelling.tag_job(batch, found.id, tag, present=present)
    return get_job(history, namespace, job)
