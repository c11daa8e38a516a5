"""Jobs and their runs, whether we recorded them, another tool reported them or a scan found them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from lineage_db.engine.compat import Connection
from lineage_db.graph.objects import ObjectGraph
from lineage_db.graph.queries import run
from lineage_db.history.ids import derive

_DECLARED = "DECLARED"


class RunOutcome(NamedTuple):
    """How one run of a job went."""

    id: str
    #: RUNNING, COMPLETED, FAILED, ABORTED, or UNKNOWN where nobody said how it ended.
    state: str
    started_us: int | None
    ended_us: int | None
    updated_us: int
    error: str | None
    rows_written: int | None


@dataclass(slots=True)
class JobSummary:
    """A job, with what it reads and writes and its newest runs."""

    namespace: str
    name: str
    description: str | None = None
    #: Where its code is: `file:line` from a scan, or the URL that its events give.
    location: str | None = None
    parent_id: str | None = None
    #: For a job that was not seen to run, how it is known: declared or inferred.
    origin: str = "observed"
    #: Newest first.
    runs: list[RunOutcome] = field(default_factory=list)
    run_count: int = 0
    #: Node ids: the ends of its edges, and those that its last run named.
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)


def job_id(namespace: str | None, name: str) -> str:
    """The id that the HTTP API has for the job too."""
    return derive("job", namespace or "", name)


def read_jobs(con: Connection, graph: ObjectGraph, run_limit: int) -> dict[str, JobSummary]:
    """Every job at the graph's moment, by id."""
    jobs: dict[str, JobSummary] = {}

    def job_named(namespace: str | None, name: str) -> JobSummary:
        return jobs.setdefault(job_id(namespace, name), JobSummary(namespace or "", name))

    deleted = set()
    for namespace, name, *facts, is_deleted in run(con, "graph/reported_jobs", moment=graph.moment_us):
        jobs[job_id(namespace, name)] = JobSummary(namespace, name, *facts)
        if is_deleted:
            deleted.add(job_id(namespace, name))

    nodes: dict[str, str] = dict(run(con, "graph/dataset_nodes"))
    for row in run(con, "graph/runs", [None, None], moment=graph.moment_us, limit=run_limit):
        namespace, name, total, *outcome, inputs, outputs, parent_namespace, parent_name = row
        job, ran = job_named(namespace, name), RunOutcome._make(outcome)
        job.run_count = total
        if ran.state == _DECLARED:
            job.origin = "declared"
        else:
            job.runs.append(ran)
        if not (job.reads or job.writes):
            job.reads = {nodes.get(key, key) for key in inputs} & graph.nodes.keys()
            job.writes = {nodes.get(key, key) for key in outputs} & graph.nodes.keys()
        if parent_name and not job.parent_id:
            job.parent_id = job_id(parent_namespace, parent_name)

    by_name = {(job.namespace, job.name): job for job in jobs.values()}
    # The least trusted come first, so that the most trusted has the last word on the origin.
    for edge in reversed(graph.edges):
        if edge.job_name:
            name = (edge.job_namespace or "", edge.job_name)
            job = by_name[name] = by_name.get(name) or job_named(*name)
            job.writes.add(edge.target)
            if edge.source != edge.target and edge.origin != "possible":
                job.reads.add(edge.source)
            job.origin = "observed" if edge.origin == "possible" else edge.origin
            job.location = edge.location or job.location
    return {key: job for key, job in jobs.items() if key not in deleted}


def read_runs(con: Connection, job: JobSummary, moment_us: int | None, limit: int) -> list[RunOutcome]:
    """The newest runs of one job."""
    rows = run(con, "graph/runs", [job.namespace, job.name], moment=moment_us, limit=limit)
    return [ran for row in rows if (ran := RunOutcome._make(row[3:10])).state != _DECLARED]
