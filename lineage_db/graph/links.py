"""Reads the graph with its columns, whole or around a name, as the exporters take it."""

from __future__ import annotations

from collections import defaultdict
from itertools import product
from typing import Any

import duckdb

from lineage_db.graph.model import ColumnLink, Evidence, Graph, Link, RecordedStatement, Steering
from lineage_db.graph.nodes import read_nodes
from lineage_db.graph.queries import run
from lineage_db.history.events import Job
from lineage_db.model import FieldEdge, FieldUse
from lineage_db.text.field_paths import from_text
from lineage_db.text.names import split_name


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
    area = _Area(None if name is None else run(con, "graph/around", [name, depth, indirect]), whole_links)
    nodes = read_nodes(con, area.ids)
    statements = {
        (query_id, target): RecordedStatement(
            query_id, kind, lineage_kind, time_us, sql, Job(namespace or "", job, run) if job else None
        )
        for query_id, target, kind, lineage_kind, time_us, sql, namespace, job, run in run(
            con, "graph/statements", [area.ids]
        )
    }
    fields = _read_fields(con, area.ids) if columns else {}
    links: dict[tuple[str, str], Link] = {}
    for row in run(con, "graph/rows", [area.ids, area.ids, columns]):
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
            for each in written:
                refined = fields.get((source, target, column, each, subtype), ())
                flow = ColumnLink(column, each, subtype, bool(masking), expression, evidence, refined)
                links[source, target].flows.append(flow)
    rank = {node_id: position for position, node_id in enumerate(nodes)}
    linked = {node_id for pair in links for node_id in pair}
    return Graph(
        [node for node in nodes.values() if node.id in linked or (node.gaps and node.status != "DROPPED")],
        [links[pair] for pair in sorted(links, key=lambda pair: (rank[pair[1]], rank[pair[0]]))],
        area.is_around_column,
    )


def _read_fields(con: duckdb.DuckDBPyConnection, ids: list[str] | None) -> dict[Any, tuple[FieldEdge, ...]]:
    """By the two objects, the two columns and the subtype of their flow."""
    found: dict[Any, list[FieldEdge]] = defaultdict(list)
    for *ends, source, target, use in run(con, "graph/fields", [ids]):
        found[tuple(ends)].append(FieldEdge(from_text(source), from_text(target), FieldUse(use)))
    return {ends: tuple(edges) for ends, edges in found.items()}


def _columns(name: str | None) -> set[str | None]:
    """The column that a walk's name stands for: itself, or the first part if it is a field's path."""
    return {name, *split_name(name or "")[:1]}


class _Area:
    """The part of the history that `trace_lineage` reached; with no rows given, all of it."""

    def __init__(self, rows: list[Any] | None, whole_links: bool) -> None:
        self._edges: set[tuple[Any, ...]] = {
            (str(source), str(target), *columns)
            for source, target, *names in rows or ()
            for columns in product(*map(_columns, names))
        }
        self._pairs = {edge[:2] for edge in self._edges}
        self.ids = None if rows is None else sorted({end for pair in self._pairs for end in pair})
        self.is_around_column = not whole_links and any(edge[3] is not None for edge in self._edges)

    def has(self, source: str, target: str, source_column: str | None, target_column: str | None) -> bool:
        if self.ids is None:
            return True
        if self.is_around_column and source_column is not None:
            return (source, target, source_column, target_column) in self._edges
        return source == target or (source, target) in self._pairs
