"""Draws the lineage of one name as two trees of text, and explains the gaps in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import click
import duckdb

from lineage_db.cli.names import shortener
from lineage_db.graph.queries import run
from lineage_db.remedies import remedy
from lineage_db.text.names import display, printable

_EXPRESSION_WIDTH = 70
_GAPS_LISTED = 5


class _TreeNode(NamedTuple):
    object_id: str
    name: str
    column: str | None


class _TraceRow(NamedTuple):
    distance: int
    source: _TreeNode
    target: _TreeNode
    source_status: str
    target_status: str
    type: str | None
    subtype: str | None
    expression: str | None
    origin: str


#: For each node, the rows that lead to each of its children.
_Children = dict[_TreeNode, dict[_TreeNode, list[_TraceRow]]]


class LineageTrees:
    """What lies upstream and downstream of a name."""

    def __init__(
        self, con: duckdb.DuckDBPyConnection, name: str, depth: int | None, *, indirect: bool
    ) -> None:
        self._upstream, self._downstream = (
            [
                _TraceRow(row[0], _TreeNode(*row[1:4]), _TreeNode(*row[4:7]), *row[7:])
                for row in run(con, "cli/tree_edges", [name, direction, depth, indirect])
            ]
            for direction in ("UPSTREAM", "DOWNSTREAM")
        )
        roots = run(con, "cli/tree_root", [name])
        object_id, object_name, column, keys = roots[0] if roots else ("", name, None, ())
        #: The walk writes a field's name as its path, which is quoted already.
        self._follows_field = bool(keys)
        self._root = _TreeNode(object_id, object_name, display([column, *keys]) if keys else column)
        self._description = (
            run(con, "cli/tree_description", [self._root.object_id, self._root.column]) if roots else []
        )
        self._short = shortener(con)
        self._gaps: dict[str, list[tuple[str | None, str, str]]] = defaultdict(list)
        for object_id, column, code, message in run(con, "cli/tree_gaps"):
            self._gaps[object_id].append((column, code, message))
        #: By code, the gaps of the nodes drawn so far, as lines of text.
        self._met: dict[str, dict[str, None]] = defaultdict(dict)

    @property
    def has_empty_tree(self) -> bool:
        return not (self._upstream and self._downstream)

    def lines(self) -> Iterator[str]:
        yield click.style(self._label(self._root), bold=True)
        for text, origin in self._description:
            yield from map(printable, text.splitlines())
            if origin:
                yield click.style(f"(inherited from {printable(self._short(origin))})", dim=True)
        for title, rows, upstream in (
            ("Comes from", self._upstream, True),
            ("Feeds", self._downstream, False),
        ):
            yield ""
            yield click.style(title, underline=True)
            children = _children(self._root, rows, upstream)
            yield from _tree(self._root, children, upstream, self._label) if rows else ["(nothing recorded)"]
        for code, gaps in sorted(self._met.items()):
            yield ""
            yield click.style(f"Gap: {printable(code)}", underline=True)
            yield from list(gaps)[:_GAPS_LISTED]
            if len(gaps) > _GAPS_LISTED:
                yield f"and {len(gaps) - _GAPS_LISTED:,} more"
            yield f"Remedy: {remedy(code)}"

    def _label(self, node: _TreeNode) -> str:
        """`table.column`, without the current catalog and schema, and with its gaps."""
        codes = set()
        for column, code, message in self._gaps[node.object_id]:
            if column is None or node.column is None or _is_within(node.column, column):
                codes.add(code)
                self._met[code][printable(f"{self._name(node.name, column)}: {message}")] = None
        gaps = click.style(f"  [gap: {printable(', '.join(sorted(codes)))}]", fg="yellow") if codes else ""
        return printable(self._name(node.name, node.column)) + gaps

    def _name(self, name: str, column: str | None) -> str:
        if not column:
            return self._short(name)
        return f"{self._short(name)}.{column if self._follows_field and '.' in column else display([column])}"


def _is_within(path: str, column: str) -> bool:
    """Whether a column's name, or the path of a field, belongs to `column`."""
    return path == column or path.startswith(f"{display([column])}.")


def _children(root: _TreeNode, rows: list[_TraceRow], upstream: bool) -> _Children:
    """The tree's branches.

    A possible edge joins whole objects. In a tree of columns it hangs below the columns at its near end,
    and the columns at its far end hang below it.
    """
    children: _Children = defaultdict(lambda: defaultdict(list))
    drawn = {root}
    at_distance: dict[tuple[str, int], list[_TreeNode]] = defaultdict(list, {(root.object_id, 0): [root]})
    for row in rows:  # nearest first
        near, far = (row.target, row.source) if upstream else (row.source, row.target)
        peers = at_distance[near.object_id, row.distance - 1]
        if near not in drawn and near.column is not None:
            drawn.add(near)
            parent = min(peers, key=lambda node: node.column is not None, default=root)
            children[parent][near] = []
        for parent in [near] if near in drawn else peers:
            children[parent][far].append(row)
        if far not in drawn:
            drawn.add(far)
            at_distance[far.object_id, row.distance].append(far)
    return children


def _tree(
    root: _TreeNode, children: _Children, upstream: bool, label: Callable[[_TreeNode], str]
) -> Iterator[str]:
    """Each node is opened once; a stack rather than recursion, since a chain can be long."""

    def branches(node: _TreeNode, indent: str) -> list[tuple[_TreeNode, list[_TraceRow], str, bool]]:
        ordered = sorted(
            children[node].items(), key=lambda item: (item[0].name, item[0].column or ""), reverse=True
        )
        return [(far, rows, indent, position == 0) for position, (far, rows) in enumerate(ordered)]

    opened, stack = {root}, branches(root, "")
    while stack:
        node, rows, indent, is_last = stack.pop()
        notes = _notes(rows, upstream) + ["see above"] * bool(node in opened and children[node])
        remark = click.style(f"  ({printable('; '.join(notes))})", dim=True) if notes else ""
        yield f"{indent}{'└── ' if is_last else '├── '}{label(node)}{remark}"
        if node not in opened:
            opened.add(node)
            stack += branches(node, indent + ("    " if is_last else "│   "))


def _notes(rows: list[_TraceRow], upstream: bool) -> list[str]:
    notes = []
    for row in rows:
        status = row.source_status if upstream or row.source_status == "REPLACED" else row.target_status
        if row.type == "INDIRECT":
            notes.append((row.subtype or "only steers").lower().replace("_", " "))
        if row.target.column and not row.source.column:
            notes.append("rows counted")
        if row.expression:
            text = " ".join(row.expression.split())
            notes.append(text if len(text) <= _EXPRESSION_WIDTH else f"{text[: _EXPRESSION_WIDTH - 3]}...")
        if status != "ACTIVE":
            notes.append("read from an earlier build" if status == "REPLACED" else status.lower())
        if row.origin != "observed":
            notes.append(row.origin)
    return list(dict.fromkeys(notes))
