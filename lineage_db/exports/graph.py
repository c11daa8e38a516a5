"""The graph that every exporter takes: what `trace_lineage` knows, with no format in mind."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import duckdb

from lineage_db.history.events import Job
from lineage_db.model import Column, Gap
from lineage_db.text.files import read_sql
from lineage_db.text.names import split_name

OBSERVED = "observed"


@dataclass(frozen=True, slots=True)
class Node:
    """A table, a view, a file, or a dataset from outside DuckDB."""

    id: str
    domain: str
    #: As `trace_lineage` shows it.
    name: str
    namespace: str
    #: Catalog, schemas and name. Empty for what has only a name, as a file does.
    parts: tuple[str, ...] = ()
    #: Where its catalog lives.
    location: str | None = None
    columns: tuple[Column, ...] = ()
    gaps: tuple[Gap, ...] = ()
    status: str = "ACTIVE"
    build: int = 1
    built_us: int = 0
    dropped_us: int | None = None

    @property
    def native_parts(self) -> tuple[str, ...]:
        """Like `parts`, but a database on a server has its own name, not the alias that DuckDB gave it."""
        if self.parts and self.location and self.location.startswith(f"{self.namespace}/"):
            return self.location[len(self.namespace) + 1 :], *self.parts[1:]
        return self.parts


@dataclass(frozen=True, slots=True)
class Statement:
    id: str
    query_kind: str
    lineage_kind: str
    time_us: int
    sql: str | None = None
    job: Job | None = None


@dataclass(frozen=True, slots=True)
class Evidence:
    """How an edge is known."""

    statement: Statement
    #: observed, declared or inferred.
    origin: str = OBSERVED
    confidence: float = 1.0
    source_status: str = "ACTIVE"

    @property
    def caveat(self) -> str:
        """Empty for what was seen to run."""
        if self.origin == OBSERVED:
            return ""
        return self.origin if self.confidence >= 1 else f"{self.origin} {self.confidence:.0%}"


@dataclass(frozen=True, slots=True)
class Flow:
    """The values of one column make up those of another."""

    source: str
    target: str
    #: None where whoever reported it did not say.
    subtype: str | None
    masking: bool
    expression: str | None
    evidence: Evidence


@dataclass(frozen=True, slots=True)
class Steering:
    """A column decides which rows the `targets` get, or their order."""

    source: str
    targets: tuple[str, ...]
    subtype: str
    evidence: Evidence


@dataclass(slots=True)
class Link:
    """All that goes from one object to another. Flows within a table are a link from it to itself."""

    source: Node
    target: Node
    evidence: Evidence
    #: The source has only ever steered.
    indirect: bool = False
    flows: list[Flow] = field(default_factory=list)
    steering: list[Steering] = field(default_factory=list)

    @property
    def is_loop(self) -> bool:
        return self.source.id == self.target.id

    def statements(self) -> list[Statement]:
        """Oldest first."""
        found = {self.evidence.statement}
        found.update(flow.evidence.statement for flow in self.flows)
        found.update(steering.evidence.statement for steering in self.steering)
        return sorted(found, key=lambda statement: (statement.time_us, statement.id))


@dataclass(frozen=True, slots=True)
class Graph:
    """Nodes and links are in order of name. A node has a link, or else a gap."""

    nodes: list[Node]
    links: list[Link]
    #: It was read around a column, and has only the flows that lead to and from that one.
    is_around_column: bool = False


def read_graph(
    con: duckdb.DuckDBPyConnection,
    name: str | None = None,
    *,
    depth: int | None = None,
    columns: bool = True,
    indirect: bool = True,
    whole_links: bool = False,
) -> Graph:
    """All of history, or what lies within `depth` hops upstream and downstream of an object or a column.

    Without `columns` the links have no flows or steering; without `indirect`, no steering.
    With `whole_links`, a column only picks the links: each keeps all its flows.
    """
    area = _Area(None if name is None else _query(con, "around", name, depth, indirect), whole_links)
    nodes = _read_nodes(con, area.ids)
    statements = {
        (query_id, target): Statement(
            query_id, kind, lineage_kind, time_us, sql, Job(namespace or "", job, run) if job else None
        )
        for query_id, target, kind, lineage_kind, time_us, sql, namespace, job, run in _query(
            con, "statements", area.ids
        )
    }
    links: dict[tuple[str, str], Link] = {}
    for row in _query(con, "rows", area.ids, area.ids, columns):
        source, target, column, steers, written, status, type_, subtype, masking, expression, *known = row
        written = [each for each in written if area.has(source, target, column, each)]
        if not written or (steers and not indirect):
            continue
        origin, confidence, query_id = known
        evidence = Evidence(statements[query_id, target], origin, confidence, status)
        if (source, target) not in links:
            only_steers = column is None and type_ == "INDIRECT"
            links[source, target] = Link(nodes[source], nodes[target], evidence, only_steers)
        if steers:
            links[source, target].steering.append(Steering(column, tuple(written), subtype, evidence))
        elif column is not None:
            links[source, target].flows.extend(
                Flow(column, each, subtype, bool(masking), expression, evidence) for each in written
            )
    rank = {node_id: position for position, node_id in enumerate(nodes)}
    linked = {node_id for pair in links for node_id in pair}
    return Graph(
        [node for node in nodes.values() if node.id in linked or (node.gaps and node.status != "DROPPED")],
        [links[pair] for pair in sorted(links, key=lambda pair: (rank[pair[1]], rank[pair[0]]))],
        area.is_around_column,
    )


class _Area:
    """The part of the history that `trace_lineage` reached; with no rows given, all of it."""

    def __init__(self, rows: list[Any] | None, whole_links: bool) -> None:
        self._edges = {(str(source), str(target), *names) for source, target, *names in rows or ()}
        self._pairs = {edge[:2] for edge in self._edges}
        self.ids = None if rows is None else sorted({end for pair in self._pairs for end in pair})
        self.is_around_column = not whole_links and any(edge[2] is not None for edge in self._edges)

    def has(self, source: str, target: str, source_column: str | None, target_column: str | None) -> bool:
        if self.ids is None:
            return True
        if self.is_around_column and source_column is not None:
            return (source, target, source_column, target_column) in self._edges
        return source == target or (source, target) in self._pairs


def _read_nodes(con: duckdb.DuckDBPyConnection, ids: list[str] | None) -> dict[str, Node]:
    gaps = defaultdict(list)
    for node_id, code, message, column in _query(con, "gaps"):
        gaps[node_id].append(Gap(code, message, column=column))
    nodes = {}
    for row in _query(con, "nodes", ids):
        node_id, domain, name, namespace, by_name, location, stored, *state = row
        parts = () if by_name else split_name(name)
        columns = tuple(Column(column, type=type_) for _, column, type_ in stored)
        found = tuple(gaps[node_id])
        nodes[node_id] = Node(node_id, domain, name, namespace, parts, location, columns, found, *state)
    return nodes


def _query(con: duckdb.DuckDBPyConnection, file: str, *parameters: object) -> list[Any]:
    return con.execute(read_sql(f"exports/sql/{file}"), parameters).fetchall()
