"""All that a database's history says of its live objects, to compare it with another database."""

from __future__ import annotations

import os
from collections.abc import Iterator

import lineage_db
from lineage_db.dbt.manifest import requalify
from lineage_db.engine import compat
from lineage_db.graph.links import read_graph
from lineage_db.graph.model import GraphNode
from lineage_db.graph.nodes import read_nodes
from lineage_db.scanner.weave.diff import Fact, FactSet
from lineage_db.text.files import render
from lineage_db.text.names import display


def recorded(path: str | os.PathLike[str]) -> FactSet:
    """Names leave out the database and its folder, which are what two environments differ in."""
    # One LINEAGE_DB_HISTORY cannot be the history of both sides.
    with lineage_db.connect(path, read_only=True, history="", openlineage=False) as con:
        return FactSet.of(_facts(con))


def _facts(con: compat.Connection) -> Iterator[tuple[Fact, str | None]]:
    alias = compat.evaluate(con, "current_database()")
    nodes = [node for node in read_nodes(con, None).values() if node.status != "DROPPED"]
    homes = (node.location for node in nodes if node.parts[:1] == (alias,) and node.location)
    folder = os.path.join(os.path.dirname(min(homes, default="")), "")

    def name(node: GraphNode) -> str:
        return display(node.parts[1:]) if node.parts[:1] == (alias,) else node.name.removeprefix(folder)

    links = [link for link in read_graph(con).links if link.target.status != "DROPPED"]
    linked = {end.id for link in links for end in (link.source, link.target)}
    for node in nodes:
        if node.parts or node.id in linked:
            yield Fact("dataset", name(node)), node.domain
            yield from ((Fact("field", name(node), None, c.name), c.type) for c in node.columns)
    by_id, logic = {node.id: node for node in nodes}, {}
    for object_id, column, text in con.execute(render("scanner/history/sql/logic")).fetchall():
        if column is not None:
            logic[object_id, column] = text and requalify(text, alias, "")
        elif object_id in by_id and text:
            yield Fact("rows", name(by_id[object_id])), requalify(text, alias, "")
    fed = {(link.target.id, flow.target) for link in links for flow in link.flows}
    for (object_id, column), text in logic.items():
        if object_id in by_id and (object_id, column) not in fed:  # a constant, or a count
            yield Fact("field", name(by_id[object_id]), None, column), text
    for link in links:
        source, target = name(link.source), name(link.target)
        if not link.is_loop:
            yield Fact("edge", source, target), None
        for flow in link.flows:
            how = flow.expression and (logic.get((link.target.id, flow.target)) or flow.expression)
            yield Fact("column", source, target, flow.source, flow.target), how or flow.subtype
        for steering in link.steering:
            yield Fact("steering", source, target, steering.source), steering.subtype
