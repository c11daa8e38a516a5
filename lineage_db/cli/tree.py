"""Draws the lineage of one name as two trees of text."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import click
import duckdb

from lineage_db.text.files import read_sql
from lineage_db.text.names import display

_EXPRESSION_WIDTH = 70


class _Edge(NamedTuple):
    distance: int
    source: str
    source_column: str | None
    target: str
    target_column: str | None
    source_status: str
    target_status: str
    type: str | None
    subtype: str | None
    expression: str | None
    origin: str
    source_key: str
    target_key: str


class _Node(NamedTuple):
    key: str
    name: str
    column: str | None


_Label = Callable[[_Node], str]


def lineage_trees(
    con: duckdb.DuckDBPyConnection, name: str, depth: int | None, *, indirect: bool
) -> Iterator[str]:
    asked = os.path.abspath(name) if os.path.isfile(name) else name
    found = {
        direction: [
            _Edge(*row)
            for row in con.execute(
                read_sql("cli/sql/tree_edges"), [asked, direction, depth, indirect]
            ).fetchall()
        ]
        for direction in ("UPSTREAM", "DOWNSTREAM")
    }
    label = _labeller(con)
    starts = [_ends(edges[0], direction == "UPSTREAM")[0] for direction, edges in found.items() if edges]
    yield click.style(label(starts[0]) if starts else _printable(name), bold=True)
    for direction, edges in found.items():
        yield ""
        yield click.style("Comes from" if direction == "UPSTREAM" else "Feeds", underline=True)
        yield from _tree(edges, direction == "UPSTREAM", label) if edges else ["(nothing recorded)"]


def _labeller(con: duckdb.DuckDBPyConnection) -> _Label:
    """Nodes are written `table.column`, without the current catalog and schema, and with their gaps."""
    (here,) = con.execute("SELECT current_database(), current_schema()").fetchall()
    prefixes = (f"{display(here)}.", f"{display(here[:1])}.", os.path.join(os.getcwd(), ""))
    gaps: dict[str, list[tuple[str | None, str]]] = defaultdict(list)
    for name, column, code in con.execute(read_sql("cli/sql/tree_gaps")).fetchall():
        gaps[name].append((column, code))

    def label(node: _Node) -> str:
        prefix = next((prefix for prefix in prefixes if node.name.startswith(prefix)), "")
        text = node.name.removeprefix(prefix) + (f".{display([node.column])}" if node.column else "")
        codes = {
            code for column, code in gaps[node.name] if None in (column, node.column) or column == node.column
        }
        return _printable(text) + (
            click.style(f"  [gap: {', '.join(sorted(codes))}]", fg="yellow") if codes else ""
        )

    return label


def _ends(edge: _Edge, upstream: bool) -> tuple[_Node, _Node]:
    source = _Node(edge.source_key, edge.source, edge.source_column)
    target = _Node(edge.target_key, edge.target, edge.target_column)
    return (target, source) if upstream else (source, target)


def _tree(edges: list[_Edge], upstream: bool, label: _Label) -> Iterator[str]:
    """Each node is opened once; a stack rather than recursion, since a chain can be long."""
    children: dict[_Node, dict[_Node, list[_Edge]]] = defaultdict(lambda: defaultdict(list))
    for edge in edges:
        near, far = _ends(edge, upstream)
        children[near][far].append(edge)

    def branches(node: _Node, indent: str) -> list[tuple[_Node, list[_Edge], str, bool]]:
        ordered = sorted(
            children[node].items(), key=lambda item: (item[0].name, item[0].column or ""), reverse=True
        )
        return [(far, links, indent, position == 0) for position, (far, links) in enumerate(ordered)]

    root = _ends(edges[0], upstream)[0]
    opened, stack = {root}, branches(root, "")
    while stack:
        node, links, indent, is_last = stack.pop()
        notes = _notes(links, upstream) + ["see above"] * bool(node in opened and children[node])
        remark = click.style(f"  ({_printable('; '.join(notes))})", dim=True) if notes else ""
        yield f"{indent}{'└── ' if is_last else '├── '}{label(node)}{remark}"
        if node not in opened:
            opened.add(node)
            stack += branches(node, indent + ("    " if is_last else "│   "))


def _notes(links: list[_Edge], upstream: bool) -> list[str]:
    notes = []
    for edge in links:
        status = edge.source_status if upstream or edge.source_status == "REPLACED" else edge.target_status
        if edge.type == "INDIRECT":
            notes.append((edge.subtype or "only steers").lower().replace("_", " "))
        if edge.expression:
            text = " ".join(edge.expression.split())
            notes.append(text if len(text) <= _EXPRESSION_WIDTH else f"{text[: _EXPRESSION_WIDTH - 3]}...")
        if status != "ACTIVE":
            notes.append("read from an earlier build" if status == "REPLACED" else status.lower())
        if edge.origin != "observed":
            notes.append(edge.origin)
    return list(dict.fromkeys(notes))


def _printable(text: str) -> str:
    """A name must not move the cursor or recolour the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
