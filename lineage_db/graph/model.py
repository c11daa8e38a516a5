"""The nodes and links of the graph: what `trace_lineage` knows, with no format in mind."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from lineage_db.history.events import Job
from lineage_db.model import Column, FieldEdge, Gap
from lineage_db.text.datasets import DatasetName, dotted, file_name, table_name
from lineage_db.text.names import split_name

OBSERVED = "observed"


@dataclass(frozen=True, slots=True)
class GraphNode:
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
    written_us: int | None = None
    #: By column name, and under None the object's own.
    descriptions: Mapping[str | None, str] = field(default_factory=dict, compare=False)

    @property
    def native_parts(self) -> tuple[str, ...]:
        """Like `parts`, but a database on a server has its own name, not the alias that DuckDB gave it."""
        on_server = table_name(self.location, self.parts[1:]) if self.parts and self.location else None
        return (
            split_name(on_server.name) if on_server and on_server.namespace == self.namespace else self.parts
        )

    @property
    def outside_name(self) -> DatasetName:
        """Its name by OpenLineage's conventions; for DuckDB, by those of OpenLineage's dbt integration."""
        if self.parts:
            return DatasetName(self.namespace, dotted(self.native_parts))
        is_url = self.domain == "STAGE" and "://" in self.namespace
        return file_name(self.name) if is_url else DatasetName(self.namespace, self.name)


@dataclass(frozen=True, slots=True)
class RecordedStatement:
    id: str
    query_kind: str
    lineage_kind: str
    time_us: int
    sql: str | None = None
    job: Job | None = None


@dataclass(frozen=True, slots=True)
class Evidence:
    """How an edge is known."""

    statement: RecordedStatement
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
class ColumnLink:
    """The values of one column make up those of another."""

    source: str
    target: str
    #: None where whoever reported it did not say.
    subtype: str | None
    masking: bool
    expression: str | None
    evidence: Evidence
    #: As in `ColumnEdge`.
    fields: tuple[FieldEdge, ...] = ()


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

    source: GraphNode
    target: GraphNode
    evidence: Evidence
    #: The source has only ever steered.
    indirect: bool = False
    flows: list[ColumnLink] = field(default_factory=list)
    steering: list[Steering] = field(default_factory=list)

    @property
    def is_loop(self) -> bool:
        return self.source.id == self.target.id

    def statements(self) -> list[RecordedStatement]:
        """Oldest first."""
        found = {self.evidence.statement}
        found.update(flow.evidence.statement for flow in self.flows)
        found.update(steering.evidence.statement for steering in self.steering)
        return sorted(found, key=lambda statement: (statement.time_us, statement.id))


@dataclass(frozen=True, slots=True)
class Graph:
    """Nodes and links are in order of name. A node has a link, or else a gap."""

    nodes: list[GraphNode]
    links: list[Link]
    #: It was read around a column, and has only the flows that lead to and from that one.
    is_around_column: bool = False
