"""Reads the nodes of the graph."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from lineage_db.engine.compat import Connection
from lineage_db.graph.model import GraphNode
from lineage_db.graph.queries import run
from lineage_db.model import Column, Gap
from lineage_db.text.redact import scrub_text


def read_nodes(
    con: Connection, ids: list[str] | None = None, *, moment_us: int | None = None, detailed: bool = True
) -> dict[str, GraphNode]:
    """The nodes `ids`, or all, in order of name. If `detailed`, they have today's columns, gaps and
    descriptions.
    """
    gaps = defaultdict(list)
    for node_id, code, message, column in run(con, "graph/gaps") if detailed else ():
        gaps[node_id].append(Gap(code, message, column=column))
    descriptions: dict[str, dict[str | None, str]] = defaultdict(dict)
    for node_id, column, description in run(con, "graph/descriptions") if detailed else ():
        descriptions[node_id][column] = scrub_text(description)
    nodes = {}
    for row in run(con, "graph/nodes", [ids], moment=moment_us, detailed=detailed):
        node_id, domain, name, namespace, parts, location, stored, *state = row
        columns = tuple(Column(column, type=type_) for _, column, type_ in stored)
        found = tuple(gaps.get(node_id, ()))
        nodes[node_id] = GraphNode(
            node_id, domain, name, namespace, tuple(parts), location, columns, found, *state
        )
        if node_id in descriptions:
            nodes[node_id] = replace(nodes[node_id], descriptions=descriptions[node_id])
    return nodes
