"""Graphviz's DOT language."""

from __future__ import annotations

import html
import re

from lineage_db.exports.drawing import Arrow, Box, End, draw, text_lines
from lineage_db.graph.model import Graph

_FILLS = {"TABLE": "#dbeafe", "VIEW": "#dcfce7", "STAGE": "#fef3c7"}
_STYLES = {"plain": "solid", "steers": "dotted", "unseen": "dashed"}
#: Graphviz refuses a run of text of over 16,384 bytes, and a very long line makes a useless picture.
_PIECE = re.compile(r".{1,200}|^$", re.DOTALL)


def to_dot(graph: Graph, *, columns: bool = False) -> str:
    boxes, arrows = draw(graph, columns=columns)
    lines = [
        'graph [rankdir=LR, ranksep=0.9, fontname="Helvetica"]',
        'node [shape=plain, fontname="Helvetica", fontsize=11]',
        'edge [color="#475569", fontname="Helvetica", fontsize=9]',
        *map(_node, boxes),
        *map(_edge, arrows),
    ]
    return "digraph lineage {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _node(box: Box) -> str:
    fill = _FILLS[box.node.domain] if box.node.status == "ACTIVE" else "#e5e7eb"
    cells = [f'<td port="name" bgcolor="{fill}">{"<br/>".join(map(_text, box.lines))}</td>']
    cells += [f'<td port="{key}" align="left">{_text(box.row_label(c))}</td>' for c, key in box.rows.items()]
    rows = "".join(f"<tr>{cell}</tr>" for cell in cells)
    table = f'<table border="0" cellborder="1" cellspacing="0" cellpadding="5">{rows}</table>'
    return f"{box.key} [label=<{table}>]"


def _edge(arrow: Arrow) -> str:
    label = f", label=<{_text(arrow.label)}>" if arrow.label else ""
    return f"{_end(arrow.source, 'e')} -> {_end(arrow.target, 'w')} [style={_STYLES[arrow.style]}{label}]"


def _end(end: End, side: str) -> str:
    if not end.box.rows:
        return end.box.key
    return f"{end.box.key}:{'name' if end.column is None else end.box.rows[end.column]}:{side}"


def _text(text: str) -> str:
    # Graphviz expands `\N` and its like even in HTML labels, and trips over `]]>`.
    pieces = (piece for line in text_lines(text) for piece in _PIECE.findall(line))
    return "<br/>".join(html.escape(piece).replace("\\", "\\\\").replace("]", "&#93;") for piece in pieces)
