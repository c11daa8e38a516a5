"""A graph as events: for each object, one run for each job that writes it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from lineage_db.exports.openlineage.events import Write, dataset_event, write_events
from lineage_db.exports.openlineage.facets import Json
from lineage_db.graph.model import OBSERVED, Evidence, Graph, Link, Node, Statement
from lineage_db.model import LineageKind


def to_openlineage(graph: Graph) -> list[Json]:
    """In the order in which to send them, since a later facet replaces an earlier one.

    What was not seen to run comes first, then the runs as they happened, then the drops.
    """
    grouped: dict[Hashable, list[Link]] = defaultdict(list)
    for link in graph.links:
        for writer, part in _by_writer(link).items():
            grouped[link.target.id, writer].append(part)
    writes = sorted(
        map(_write, grouped.values()),
        key=lambda write: (write.links[0].evidence.origin == OBSERVED, write.statements[-1].time_us),
    )
    written = {write.target.id for write in writes}
    return [
        *(dataset_event(n, n.built_us, None) for n in graph.nodes if n.gaps and n.id not in written),
        *(event for write in writes for event in write_events(write)),
        *(dataset_event(n, n.dropped_us, "DROP") for n in graph.nodes if n.dropped_us is not None),
    ]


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


def _builds(statement: Statement, target: Node) -> bool:
    return statement.lineage_kind != LineageKind.DML or (
        target.domain == "STAGE" and statement.time_us == target.built_us and statement.query_kind == "COPY"
    )
