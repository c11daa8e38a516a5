"""Removes the edges that this history once sent, and that have ended.

Nothing is kept on our side: each edge's description names its sender, and the server is asked for them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from lineage_db.exports.openmetadata.client import Client, ServerEdge
from lineage_db.exports.openmetadata.edges import OBSERVED, signature
from lineage_db.exports.openmetadata.names import Rejected, Services, decoded, qualified, table_parts
from lineage_db.graph.model import Graph, GraphNode
from lineage_db.text.names import fold, split_name


class Removal(NamedTuple):
    removed: int
    problems: list[str]


def remove_ended(
    client: Client, graph: Graph, nodes: list[GraphNode], services: Services, sender: str
) -> Removal:
    """`graph` must be the whole graph, and `nodes` all of the history's, dropped ones too."""
    # Without the service, so that an edge stays even if this run was not told its source's service.
    current = {
        (_key(table_parts(link.source)), _key(table_parts(link.target)))
        for link in graph.links
        if "DROPPED" not in (link.source.status, link.target.status)
    }
    # Where the history did not see a table made, it cannot tell that an edge into it has ended.
    unknown = {_key(table_parts(n)) for n in nodes if any(gap.code == "UNKNOWN_ORIGIN" for gap in n.gaps)}
    ended = {
        edge: None
        for edge in _edges_of_ours(client, nodes, services, sender)
        if (_server_key(edge.source_fqn), _server_key(edge.target_fqn)) not in current
        and _server_key(edge.target_fqn) not in unknown
    }
    problems = []
    for edge in ended:
        try:
            client.remove(edge)
        except Rejected as error:
            problems.append(f"removing {edge.source_fqn} -> {edge.target_fqn}: {error}")
    return Removal(len(ended) - len(problems), problems)


def _edges_of_ours(
    client: Client, nodes: Iterable[GraphNode], services: Services, sender: str
) -> Iterator[ServerEdge]:
    for node in nodes:
        if node.domain == "STAGE":
            continue
        with suppress(Rejected):  # a table that the server lacks has no edges
            table = client.find(qualified(*services.path(node)))
            for edge in client.edges_at(table):
                # Release 0.1.0 named no sender. What was observed going into a DuckDB table is its history's.
                is_unsigned = (
                    edge.description.startswith(OBSERVED) and signature("")[:-1] not in edge.description
                )
                is_into_own = (
                    edge.target_id == table.id and node.namespace.startswith("duckdb://") and node.parts
                )
                if signature(sender) in edge.description or (is_unsigned and is_into_own):
                    yield edge


def _key(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(fold, parts[-3:]))


def _server_key(fqn: str) -> tuple[str, ...]:
    return _key(tuple(map(decoded, split_name(fqn))))
