"""Marquez's runs, from events and from recorded statements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lineage_db.history.records import Run as StatementRun
from lineage_db.service.events.parsing import RUN, DatasetUse
from lineage_db.service.events.values import Json, Name, timestamp
from lineage_db.service.ingest import runs as event_runs
from lineage_db.service.ingest.queries import id_list, query
from lineage_db.service.ingest.records import RunSummary
from lineage_db.service.ingest.runs import EventRun
from lineage_db.service.reads import recent
from lineage_db.service.reads.entities import DatasetNode, JobNode, NotFound, Page, summary_of
from lineage_db.service.reads.reader import RequestReader
from lineage_db.text.names import literal


class JobRun(NamedTuple):
    """With neither `events` nor `statements`, only its children have spoken of it."""

    job: JobNode
    summary: RunSummary
    events: EventRun | None = None
    statements: StatementRun | None = None


class _Used(NamedTuple):
    node: DatasetNode
    name: tuple[str, str]
    facet_keys: list[str | None]


def by_ids(reader: RequestReader, run_ids: Iterable[str]) -> dict[str, JobRun]:
    ids, index = set(run_ids), reader.index
    found = {key: of_statements(*index.statement_runs[key]) for key in ids & index.statement_runs.keys()}
    for run in sorted(event_runs.load(reader.store, ids), key=lambda run: (run.updated_us, run.job_id or "")):
        if run.kind == RUN and run.job_id in index.jobs:
            found[run.id] = JobRun(index.jobs[run.job_id], run.summary(), run)
    return found


def one(reader: RequestReader, run_id: str) -> JobRun:
    if found := by_ids(reader, [run_id]).get(run_id):
        return found
    for job_id, time_us in query(reader.store, "parent_run", ids=id_list([run_id])):
        if job_id in reader.index.jobs:
            return _only_mentioned(reader.index.jobs[job_id], run_id, time_us)
    raise NotFound("Run", run_id)


def of_statements(job: JobNode, run: StatementRun) -> JobRun:
    return JobRun(job, summary_of(run), statements=run)


def newest(reader: RequestReader, jobs: Sequence[JobNode], page: Page) -> dict[JobNode, list[JobRun]]:
    """For each job, a page of its runs."""
    listed = {job.id: {run.record_key: run.ended_us for run in job.statement_runs} for job in jobs}
    with_events = (job.about for job in jobs if job.has_events)
    for job_id, timed in recent.runs_of(reader.store, with_events, sum(page)).items():
        listed[job_id] |= {run_id: time_us for time_us, run_id in timed}
    pages = {
        job: sorted(((t, key) for key, t in listed[job.id].items()), reverse=True)[page.slice] for job in jobs
    }
    loaded = event_runs.load(reader.store, (key for found in pages.values() for _, key in found))
    by_job = {(run.job_id, run.id): run for run in loaded}

    def run_of(job: JobNode, time_us: int, key: str) -> JobRun:
        if run := by_job.get((job.id, key)):
            return JobRun(job, run.summary(), run)
        if key in reader.index.statement_runs:
            return of_statements(job, reader.index.statement_runs[key][1])
        return _only_mentioned(job, key, time_us)

    return {job: [run_of(job, *each) for each in found] for job, found in pages.items()}


def count(reader: RequestReader, job: JobNode) -> int:
    recorded = [run.record_key for run in job.statement_runs]
    [(others,)] = query(reader.store, "run_count", job=literal(job.id), but=literal(",".join(recorded)))
    return len(recorded) + int(others)


def brief(run: RunSummary) -> Json:
    """What is known without reading the run's events."""
    started_us, ended_us = run["started_us"], run["ended_us"]
    return {
        "id": run["id"],
        "createdAt": timestamp(run["created_us"]),
        "updatedAt": timestamp(run["updated_us"]),
        "state": run["state"],
        "startedAt": timestamp(started_us),
        "endedAt": timestamp(ended_us),
        "durationMs": None
        if started_us is None or ended_us is None
        else max(ended_us - started_us, 0) // 1000,
        "nominalStartTime": None,
        "nominalEndTime": None,
        "args": {},
        "jobVersion": None,
        "facets": {},
        "inputDatasetVersions": [],
        "outputDatasetVersions": [],
    }


def facets(reader: RequestReader, run: JobRun, *, of_job: bool = False) -> Json:
    events = run.events.events if run.events else ()
    return reader.sets.merged([event.job_facets if of_job else event.run_facets for event in events])


def job_version(reader: RequestReader, run: JobRun) -> str | None:
    """A run has one once it has ended."""
    if run.statements:
        return run.job.version_with(run.statements.inputs, run.statements.outputs)
    is_final = run.events and (run.events.ended_us is not None or run.events.has_written)
    return run.events.job_version(reader.sets) if run.events and is_final else None


def render(reader: RequestReader, runs: Sequence[JobRun]) -> list[Json]:
    events = [event for run in runs if run.events for event in run.events.events]
    usage = (use["usage_facets"] for event in events for use in (*event.inputs, *event.outputs))
    reader.sets.load([*usage, *(key for event in events for key in (event.run_facets, event.job_facets))])
    used = [_datasets(reader, run) for run in runs]
    # A run reads what was there when it began.
    asked = {
        (use.node, run.summary["created_us"] - 1)
        for run, (inputs, _) in zip(runs, used, strict=True)
        for use in inputs
    }
    writers = _last_writers(reader, asked)

    def version(use: _Used, run_id: str | None) -> Json:
        key = {"namespace": use.name[0], "name": use.name[1], "version": use.node.version(run_id)}
        return {"datasetVersionId": key, "facets": reader.sets.merged(use.facet_keys)}

    shown = []
    for run, (inputs, outputs) in zip(runs, used, strict=True):
        own, about, summary = facets(reader, run), run.job.about, run.summary
        nominal, args = _facet(own, "nominalTime"), _facet(own, "marquez_args")
        known = job_version(reader, run)
        has_written = run.events is None or run.events.has_written
        shown.append(
            {
                **brief(summary),
                "nominalStartTime": nominal.get("nominalStartTime"),
                "nominalEndTime": nominal.get("nominalEndTime"),
                "args": args.get("args", {}),
                "jobVersion": known and {"namespace": about.namespace, "name": about.name, "version": known},
                "facets": own,
                "inputDatasetVersions": [
                    version(u, writers[u.node, summary["created_us"] - 1]) for u in inputs
                ],
                "outputDatasetVersions": [version(use, summary["id"]) for use in outputs if has_written],
            }
        )
    return shown


def upstream(reader: RequestReader, start: JobRun, depth: int) -> list[Json]:
    """The run, the runs that wrote what it read, and so on."""
    shown, level, seen = [], [start], {start.summary["id"]}
    for _ in range(depth + 1):
        reads = [(run, run.summary["created_us"] - 1, _datasets(reader, run)[0]) for run in level]
        writers = _last_writers(
            reader, {(use.node, time_us) for _, time_us, inputs in reads for use in inputs}
        )
        for run, time_us, inputs in reads:
            about, times = run.job.about, brief(run.summary)
            sources = [(use, writers[use.node, time_us]) for use in inputs]
            shown.append(
                {
                    "job": {
                        "namespace": about.namespace,
                        "name": about.name,
                        "version": job_version(reader, run),
                    },
                    "run": {
                        "id": times["id"],
                        "start": times["startedAt"],
                        "end": times["endedAt"],
                        "status": times["state"],
                    },
                    "inputs": [
                        {
                            "namespace": u.name[0],
                            "name": u.name[1],
                            "version": u.node.version(by),
                            "producedByRunId": by,
                        }
                        for u, by in sources
                    ],
                }
            )
        earlier = set(filter(None, writers.values())) - seen
        seen |= earlier
        level = [run for _, run in sorted(by_ids(reader, earlier).items())]
        if not level:
            break
    return shown


def _facet(facets: Json, name: str) -> Json:
    found = facets.get(name)
    return found if isinstance(found, dict) else {}


def _only_mentioned(job: JobNode, run_id: str, time_us: int) -> JobRun:
    return JobRun(
        job,
        RunSummary(
            id=run_id, state="NEW", started_us=None, ended_us=None, created_us=time_us, updated_us=time_us
        ),
    )


def _datasets(reader: RequestReader, run: JobRun) -> tuple[list[_Used], list[_Used]]:
    """Its inputs and its outputs."""
    index = reader.index

    def named(uses: dict[Name, list[DatasetUse]]) -> list[_Used]:
        return [
            _Used(index.spelled[name.id], name[:2], [use["usage_facets"] for use in found])
            for name, found in sorted(uses.items(), key=lambda item: item[0])
            if name.id in index.spelled
        ]

    def recorded(keys: list[str]) -> list[_Used]:
        return [_Used(node, node.names()[0], []) for node in map(index.datasets.get, keys) if node]

    if run.events:
        return named(run.events.inputs()), named(run.events.outputs())
    return (recorded(run.statements.inputs), recorded(run.statements.outputs)) if run.statements else ([], [])


def _last_writers(
    reader: RequestReader, asked: set[tuple[DatasetNode, int]]
) -> dict[tuple[DatasetNode, int], str | None]:
    """For each dataset and time, the last run that had written it."""
    writes = {(node, until): [w for w in node.statement_writes if w[0] <= until] for node, until in asked}
    spellings = ((spelling, until) for node, until in asked for spelling in node.spellings)
    for (key, until_us), write in recent.last_writes(reader.store, spellings).items():
        writes[reader.index.spelled[key], until_us].append(write)
    return {key: max(found)[1] if found else None for key, found in writes.items()}
