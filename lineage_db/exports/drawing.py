"""A graph as boxes and arrows: what DOT and Mermaid both draw."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lineage_db.graph.model import Evidence, Graph, GraphNode, Link


@dataclass
class Box:
    """Keys are made up, so no name of the user's is ever read as syntax."""

    key: str
    node: GraphNode
    #: Its name, then any remarks.
    lines: list[str]
    #: Column name -> key, for the columns that are drawn.
    rows: dict[str, str] = field(default_factory=dict)

    def row_label(self, column: str) -> str:
        is_gone = self.node.columns and all(known.name != column for known in self.node.columns)
        has_gap = any(gap.column == column for gap in self.node.gaps)
        return column + (" (dropped)" if is_gone else "") + (" (gap)" if has_gap else "")


class End(NamedTuple):
    box: Box
    #: None for the object as a whole.
    column: str | None = None


class Arrow(NamedTuple):
    source: End
    target: End
    #: `unseen` is declared or inferred.
    style: Literal["plain", "steers", "unseen"]
    label: str


def draw(graph: Graph, *, columns: bool) -> tuple[list[Box], list[Arrow]]:
    namesakes = Counter(node.name for node in graph.nodes)
    boxes = {
        node.id: Box(f"n{number}", node, _lines(node, is_ambiguous=namesakes[node.name] > 1))
        for number, node in enumerate(graph.nodes, 1)
    }
    arrows = [
        arrow
        for link in graph.links
        for arrow in _arrows(link, boxes[link.source.id], boxes[link.target.id], columns=columns)
    ]
    if columns:
        used: dict[str, dict[str, None]] = {box.key: {} for box in boxes.values()}
        for box, column in (end for arrow in arrows for end in arrow[:2]):
            if column is not None:
                used[box.key][column] = None
        for box in boxes.values():
            own = [c.name for c in box.node.columns if not graph.is_around_column or c.name in used[box.key]]
            names = dict.fromkeys((*own, *used[box.key]))
            box.rows = {name: f"{box.key}c{number}" for number, name in enumerate(names, 1)}
    return list(boxes.values()), arrows


def text_lines(text: str) -> list[str]:
    """Neither format can carry a control character, so those show as escapes."""
    return [
        "".join(
            ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Cn") else char for char in line
        )
        for line in text.replace("\r\n", "\n").split("\n")
    ]


def _lines(node: GraphNode, *, is_ambiguous: bool) -> list[str]:
    lines = [node.name, *([node.namespace] if is_ambiguous else [])]
    if node.status != "ACTIVE":
        lines.append(f"({node.status.lower()})")
    if node.gaps:
        lines.append(f"gap: {', '.join(sorted({gap.code for gap in node.gaps}))}")
    return lines


def _arrows(link: Link, source: Box, target: Box, *, columns: bool) -> Iterator[Arrow]:
    if not columns or not link.flows + link.steering:
        if not link.is_loop:
            yield _arrow(End(source), End(target), [link.evidence], [], steers=link.indirect)
        return
    pairs: dict[tuple[str, str | None], list[tuple[Evidence, str]]] = {}
    for flow in link.flows:
        pairs.setdefault((flow.source, flow.target), []).append((flow.evidence, "masked" * flow.masking))
    for steering in link.steering:
        pairs.setdefault((steering.source, None), []).append((steering.evidence, steering.subtype.lower()))
    for (start, end), found in pairs.items():
        words = sorted({word for _, word in found})
        evidence = [each for each, _ in found]
        # One clear path unmasks a column.
        shown = [] if "" in words else words
        yield _arrow(End(source, start), End(target, end), evidence, shown, steers=end is None)


def _arrow(source: End, target: End, found: list[Evidence], words: list[str], *, steers: bool) -> Arrow:
    best = min(found, key=lambda evidence: (bool(evidence.caveat), -evidence.confidence))
    remarks = [best.caveat, *words, "earlier build" * (best.source_status == "REPLACED")]
    label = ", ".join(filter(None, remarks))
    return Arrow(source, target, "unseen" if best.caveat else "steers" if steers else "plain", label)
