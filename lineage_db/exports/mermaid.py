"""A Mermaid flowchart."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lineage_db.exports.drawing import Arrow, Box, End, draw, text_lines
from lineage_db.graph.model import Graph

_SHAPES = {"TABLE": '["{}"]', "VIEW": '(["{}"])', "STAGE": '[/"{}"/]'}
_ARROWS = {"plain": "-->", "steers": "--o", "unseen": "-.->"}
#: Labels are read as Markdown, HTML, icons and formulas, so all but the plainest text becomes an entity.
#: `direction TB` is a statement even inside quotes.
_SYNTAX = re.compile(r"[^\w ./,()-]|(?<![^\W_])_|_(?![^\W_])|^[ -]|^\d(?=\d*[.)])|(?<=direction) ", re.ASCII)


def to_mermaid(graph: Graph, *, columns: bool = False) -> str:
    boxes, arrows = draw(graph, columns=columns)
    lines = [*(line for box in boxes for line in _node(box)), *map(_edge, arrows)]
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _node(box: Box) -> Iterator[str]:
    title = "<br>".join(map(_text, box.lines))
    if not box.rows:
        yield box.key + _SHAPES[box.node.domain].format(title)
        return
    yield f'subgraph {box.key}["{title}"]'
    yield from (f'  {key}["{_text(box.row_label(column))}"]' for column, key in box.rows.items())
    yield "end"


def _edge(arrow: Arrow) -> str:
    label = f'|"{_text(arrow.label)}"|' if arrow.label else ""
    return f"{_end(arrow.source)} {_ARROWS[arrow.style]}{label} {_end(arrow.target)}"


def _end(end: End) -> str:
    return end.box.key if end.column is None else end.box.rows[end.column]


def _text(text: str) -> str:
    def entity(match: re.Match[str]) -> str:
        return match[0] if match[0].isalpha() else f"#{ord(match[0])};"

    return "<br>".join(_SYNTAX.sub(entity, line) for line in text_lines(text))
