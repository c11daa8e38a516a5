"""A graph as events: for each object, one run for each job that writes it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping

from lineage_db.exports.openlineage.events import Write, dataset_event, job_run, write_events
from lineage_db.exports.openlineage.facets import Json
from lineage_db.graph.model import OBSERVED, Evidence, Graph, GraphNode, Link, RecordedStatement
from lineage_db.history import clock
from lineage_db.history.events import Job
from lineage_db.model import LineageKind

#: The datasets that a job is known to read and to write, as their identifiers.
Listed = Mapping[Job, tuple[list[Json], list[Json]]]


def to_openlineage(graph: Graph, *, as_runs: bool = False) -> list[Json]:
    """In the order in which to send them, since a later facet replaces an earlier one.

    What was not seen to run comes first, then the runs as they happened, then the drops.
    """
    writes = _writes(graph)
    written = {write.target.id for write in writes}
    return [
        *(dataset_event(n, n.built_us, None) for n in graph.nodes if n.gaps and n.id not in written),
        *(event for write in writes for event in write_events(write, as_runs=as_runs)),
        *(dataset_event(n, n.dropped_us, "DROP") for n in graph.nodes if n.dropped_us is not None),
    ]


def to_job_runs(graph: Graph, listed: Listed) -> list[Json]:
    """One COMPLETE event for each job, as trace-weaver writes them. A lone statement is a job of its own."""
    parts: dict[Job, list[Json]] = {job: [] for job in listed}
    times: dict[Job, int] = {}
    lone = []
    for write in _writes(graph):
        last, complete = write.statements[-1], write_events(write, as_runs=True)[-1]
        if last.job is None:
            lone.append(complete)
        else:
            job = Job(last.job.namespace, last.job.name)
            parts.setdefault(job, []).append(complete)
            times[job] = max(times.get(job, 0), last.time_us)
    runs = (
        job_run(job, found, *listed.get(job, ([], [])), times.get(job) or clock.now_us())
        for job, found in parts.items()
    )
    return [*runs, *lone]


def _writes(graph: Graph) -> list[Write]:
    grouped: dict[Hashable, list[Link]] = defaultdict(list)
    for link in graph.links:
        for writer, part in _by_writer(link).items():
            grouped[link.target.id, writer].append(part)
    return sorted(
        map(_write, grouped.values()),
        key=lambda write: (write.links[0].evidence.origin == OBSERVED, write.statements[-1].time_us),
    )


def _by_writer(link: Link) -> dict[Hashable, Link]:
    parts: dict[Hashable, Link] = {}

    def part(evidence: Evidence) -> Link:
        job = evidence.statement.job
        writer = (evidence.origin == OBSERVED, job and (job.namespace, job.name))
        if writer not in parts:
            parts[writer] = Link(link.source, link.target, evidence, link.indirect)
        return parts[writer]

    part(link.evidence)
    for flow in link.flows:
        part(flow.evidence).flows.append(flow)
    for steering in link.steering:
        part(steering.evidence).steering.append(steering)
    return parts


def _write(links: list[Link]) -> Write:
    target = links[0].target
    statements = sorted(
        {statement for link in links for statement in link.statements()}, key=lambda s: (s.time_us, s.id)
    )
    is_built = links[0].evidence.origin == OBSERVED and any(_builds(each, target) for each in statements)
    lifecycle = ("CREATE" if target.build == 1 else "OVERWRITE") if is_built else None
    return Write(target, links, statements, lifecycle)


def _builds(statement: RecordedStatement, target: GraphNode) -> bool:
    return statement.lineage_kind != LineageKind.DML or (
        target.domain == "STAGE" and statement.time_us == target.built_us and statement.query_kind == "COPY"
    )
