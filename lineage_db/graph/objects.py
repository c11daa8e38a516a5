"""The graph of objects at one moment, without columns: small enough to keep between requests."""

from __future__ import annotations

from typing import Literal, NamedTuple

from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError
from lineage_db.graph.nodes import read_nodes
from lineage_db.graph.queries import run

Direction = Literal["up", "down"]


class ObjectEdge(NamedTuple):
    """A stored edge, without its columns and its statement."""

    id: str
    source: str
    target: str
    #: The source only steers.
    indirect: bool
    #: The source was rebuilt after it was read.
    replaced: bool
    origin: str
    job_namespace: str | None
    job_name: str | None
    #: Where a scan found its statement, as `file:line`.
    location: str | None


class ObjectGraph:
    """Every object that `trace_lineage` knows at a moment, or now, and the edges between them."""

    def __init__(self, con: Connection, moment_us: int | None = None) -> None:
        if moment_us is not None and moment_us < (run(con, "graph/vacuumed")[0][0] or 0):
            raise LineageError("the history of that moment was vacuumed")
        self.moment_us = moment_us
        edges = list(map(ObjectEdge._make, run(con, "graph/object_edges", moment=moment_us)))
        nodes = read_nodes(con, moment_us=moment_us, detailed=False)
        #: The most trusted first. A write between the two queries may have added some that are left out.
        self.edges = [edge for edge in edges if edge.source in nodes and edge.target in nodes]
        sources = {edge.source for edge in self.edges}
        #: In order of name. A dropped object stays while something was made from it.
        self.nodes = {key: node for key, node in nodes.items() if node.status != "DROPPED" or key in sources}
        self.edges = [edge for edge in self.edges if edge.target in self.nodes]
        #: By target, and by source. Both have the edges from an object to itself.
        self.inputs: dict[str, list[ObjectEdge]] = {key: [] for key in self.nodes}
        self.outputs: dict[str, list[ObjectEdge]] = {key: [] for key in self.nodes}
        for edge in self.edges:
            self.inputs[edge.target].append(edge)
            self.outputs[edge.source].append(edge)

    def neighbours(self, key: str, direction: Direction) -> dict[str, bool]:
        """The objects one hop away, in order of name, and whether all edges with each only steer."""
        found: dict[str, bool] = {}
        for edge in (self.inputs if direction == "up" else self.outputs)[key]:
            if (other := edge.source if direction == "up" else edge.target) != key:
                found[other] = found.get(other, True) and edge.indirect
        return dict(sorted(found.items(), key=lambda pair: self.nodes[pair[0]].name))

    def is_linked(self, key: str) -> bool:
        return any(edge.source != edge.target for edge in (*self.inputs[key], *self.outputs[key]))

    def reach(self, start: str, direction: Direction) -> dict[str, int]:
        """The objects that way from `start`, itself included, nearest first, with their distances."""
        distances, queue = {start: 0}, [start]
        for key in queue:
            for other in self.neighbours(key, direction):
                if other not in distances:
                    distances[other] = distances[key] + 1
                    queue.append(other)
        return distances
