"""Marquez's jobs and their versions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lineage_db.service.events.parsing import RUN
from lineage_db.service.events.values import Json, timestamp
from lineage_db.service.ingest import runs as event_runs
from lineage_db.service.ingest.queries import id_list, query
from lineage_db.service.reads import runs
from lineage_db.service.reads.entities import DatasetNode, JobNode, NotFound, Page
from lineage_db.service.reads.reader import RequestReader
from lineage_db.service.reads.runs import JobRun

_LATEST_RUNS = Page(10, 0)
_TYPES = {"STREAMING": "STREAM", "SERVICE": "SERVICE"}


class JobVersion(NamedTuple):
    id: str
    created_us: int
    #: When it last ran or was declared.
    used_us: int
    location: str | None
    inputs: list[Json]
    outputs: list[Json]
    latest_run: JobRun | None
    #: Of the job's facets when it last ran or was declared.
    facet_keys: tuple[str | None, ...] = ()


def tags_of(job: JobNode) -> list[str]:
    return sorted({*job.tags, *(tag for tag, _ in job.about.gist("tags") or ())})


def brief(job: JobNode, namespace: str | None = None) -> Json:
    """Without facets, and with only the state and times of its latest run."""
    about, latest = job.about, job.latest_run()
    spelled = {*about.definition["inputs"], *about.definition["outputs"]} if about.definition else set()
    return {
        "id": {"namespace": about.namespace, "name": about.name},
        "type": _TYPES.get(about.gist("jobType"), "BATCH"),
        "namespace": about.namespace,
        "name": about.name,
        "simpleName": about.name.removeprefix(f"{job.parent.about.name}.") if job.parent else about.name,
        "parentJobName": job.parent and job.parent.about.name,
        "parentJobUuid": job.parent and job.parent.id,
        "createdAt": timestamp(about.created_us),
        "updatedAt": timestamp(about.updated_us),
        "inputs": _ids(job.inputs, set() if namespace else spelled, namespace),
        "outputs": _ids(job.outputs, set() if namespace else spelled, namespace),
        "location": about.gist("sourceCodeLocation") or job.code_location,
        "description": about.gist("documentation"),
        "latestRun": latest and runs.brief(latest),
        "latestRuns": None,  # Marquez's page takes any list to have a run
        "context": {},
        "facets": {},
        "currentVersion": job.current_version(),
        "labels": [],
        "tags": tags_of(job),
    }


def render(reader: RequestReader, jobs: Sequence[JobNode]) -> list[Json]:
    reader.load_facets(job.about for job in jobs)
    latest = runs.newest(reader, jobs, _LATEST_RUNS)
    shown = iter(runs.render(reader, [run for job in jobs for run in latest[job]]))
    rendered = []
    for job in jobs:
        own = [next(shown) for _ in latest[job]]
        facets = reader.facets(job.about)
        more = {"latestRun": own[0] if own else None, "latestRuns": own or None, "facets": facets}
        rendered.append(brief(job) | more | {"context": _context(facets)})
    return rendered


def versions(reader: RequestReader, job: JobNode) -> list[JobVersion]:
    """Newest first: one for each set of inputs, outputs and source location that a run ended with."""
    datasets, seen = reader.index.datasets, []
    if job.about.definition is None and (current := job.current_version()):
        ends = _ids(job.inputs, set()), _ids(job.outputs, set())
        seen.append(JobVersion(current, job.about.updated_us, job.about.updated_us, None, *ends, None))
    for record in job.statement_runs:
        inputs, outputs = (
            _ids(filter(None, map(datasets.get, keys)), set()) for keys in (record.inputs, record.outputs)
        )
        key, made_by = job.version_with(record.inputs, record.outputs), runs.of_statements(job, record)
        seen.append(JobVersion(key, record.ended_us, record.ended_us, None, inputs, outputs, made_by))
    standing = (key for (key,) in query(reader.store, "job_shapes", ids=id_list([job.id])))
    for run in event_runs.load(reader.store, standing):
        if run.job_id == job.id:
            read = {name.id for name in run.inputs()}
            inputs, outputs = (_ids(reader.index.nodes_of(keys), keys) for keys in (read, run.written))
            ran = JobRun(job, run.summary(), run) if run.kind == RUN else None
            key, location = run.job_version(reader.sets), run.location(reader.sets)
            facet_keys = tuple(event.job_facets for event in run.events)
            seen.append(JobVersion(key, run.time_us, run.time_us, location, inputs, outputs, ran, facet_keys))
    merged: dict[str, JobVersion] = {}
    for version in sorted(
        seen, key=lambda each: (each.used_us, each.latest_run.summary["id"] if each.latest_run else "")
    ):
        known = merged.get(version.id, version)
        merged[version.id] = version._replace(
            created_us=known.created_us, latest_run=version.latest_run or known.latest_run
        )
    return sorted(merged.values(), key=lambda version: (version.created_us, version.id), reverse=True)


def find_version(reader: RequestReader, job: JobNode, version: str) -> JobVersion:
    for each in versions(reader, job):
        if each.id == version:
            return each
    raise NotFound("Job version", version)


def render_versions(reader: RequestReader, job: JobNode, page: Sequence[JobVersion]) -> list[Json]:
    shown = iter(runs.render(reader, [version.latest_run for version in page if version.latest_run]))
    names = {"namespace": job.about.namespace, "name": job.about.name}
    return [
        {
            "id": {**names, "version": version.id},
            **names,
            "version": version.id,
            "createdAt": timestamp(version.created_us),
            "location": version.location,
            "inputs": version.inputs,
            "outputs": version.outputs,
            "latestRun": next(shown) if version.latest_run else None,
            "facets": facets,
            "context": _context(facets),
        }
        for version in page
        for facets in [reader.sets.merged(version.facet_keys)]
    ]


def _context(facets: Json) -> Json:
    """Marquez's older place for a job's SQL, which its API's description still has."""
    sql = facets.get("sql")
    return {"sql": sql["query"]} if isinstance(sql, dict) and isinstance(sql.get("query"), str) else {}


def _ids(nodes: Iterable[DatasetNode], spelled: set[str], namespace: str | None = None) -> list[Json]:
    """Under the names that the job's own events use, which `spelled` has the ids of."""
    names = (
        next(
            ((s.namespace, s.name) for s in node.spellings if s.record_key in spelled),
            node.name_in(namespace),
        )
        for node in nodes
    )
    return [{"namespace": where, "name": name} for where, name in sorted(names)]
