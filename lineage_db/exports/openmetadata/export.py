"""One export to OpenMetadata: register the tables, store the edges, and remove those that have ended."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from lineage_db.exports.openmetadata import edges
from lineage_db.exports.openmetadata.client import Client
from lineage_db.exports.openmetadata.ended import remove_ended
from lineage_db.exports.openmetadata.entities import Registrar, Tags
from lineage_db.exports.openmetadata.names import Services
from lineage_db.graph.model import Graph, GraphNode


@dataclass
class Report:
    #: What was sent: an edge's body as it is, and any other as `{"PUT": path, "body": ...}`.
    requests: list[dict[str, Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    tables: int = 0
    pairs: int = 0
    left_out: int = 0
    removed: int = 0


@dataclass
class _Logged:
    """Notes the entities that are put. With no client it is an empty server, for a dry run."""

    client: Client | None
    requests: list[dict[str, Any]]

    def entity(self, collection: str, fqn: str) -> dict[str, Any] | None:
        return self.client.entity(collection, fqn) if self.client else None

    def put(self, collection: str, body: dict[str, Any]) -> None:
        if self.client:
            self.client.put(collection, body)
        self.requests.append({"PUT": f"/{collection}", "body": body})


def export(
    graph: Graph,
    client: Client | None,
    services: Services,
    sender: str,
    *,
    tags: Tags | None,
    all_nodes: list[GraphNode] | None,
) -> Report:
    """With `tags` the tables are registered. With `all_nodes`, `graph` is whole, and ended edges go."""
    report = Report()
    if tags is not None:
        registrar = Registrar(_Logged(client, report.requests), services, tags)
        registrar.register(graph.nodes)
        report.tables, report.problems = registrar.tables, registrar.problems
    if client:
        stored = edges.export_edges(graph, services, client.find, client.store, sender)
    else:
        stored = edges.export_edges(graph, services, edges.unasked, lambda body: None, sender)
    report.requests += stored.bodies
    report.problems += stored.problems
    report.pairs, report.left_out = len(stored.bodies), stored.left_out
    if client and all_nodes is not None:
        report.removed, problems = remove_ended(client, graph, all_nodes, services, sender)
        report.problems += problems
    return report
