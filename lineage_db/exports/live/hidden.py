"""Objects that events never name: temporary ones, and those built under a throw-away name.

The history bridges them by id at a flush. Events cannot wait for one, so here it is done by name.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from lineage_db.graph.model import Statement
from lineage_db.model import ColumnEdge, Gap, Source, SteeringColumn
from lineage_db.text.names import fold


@dataclass
class Contents:
    """What has gone into an object, from objects that are not hidden."""

    sources: list[Source] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)

    def add(self, other: Contents) -> None:
        """Repeats add nothing, so a loop that fills a temporary table takes no memory."""
        self.sources = list(dict.fromkeys((*self.sources, *other.sources)))
        self.gaps = list(dict.fromkeys((*self.gaps, *other.gaps)))
        self.statements = [*self.statements[:9], *other.statements][:10]

    def read_as(self, read: Source) -> Contents:
        """What a statement that reads this object takes from the objects behind it."""
        onward: dict[str, list[ColumnEdge]] = defaultdict(list)
        for edge in read.columns:
            onward[fold(edge.source.name)].append(edge)
        steered = {fold(each.column.name) for each in read.steering}
        gaps = [
            replace(gap, column=column)
            for gap in self.gaps
            for column in (
                [None]
                if gap.column is None or fold(gap.column) in steered
                else [edge.target.name for edge in onward[fold(gap.column)]]
            )
        ]
        return Contents([_through(source, read, onward) for source in self.sources], gaps)

    def keep_columns(self, names: Iterable[str], renamed: dict[str, str]) -> None:
        """Follow an ALTER. `renamed` goes from a folded old name to the new one."""
        kept = set(map(fold, names))

        def follow(source: Source) -> Source:
            edges = (
                replace(
                    edge,
                    target=replace(edge.target, name=renamed.get(fold(edge.target.name), edge.target.name)),
                )
                for edge in source.columns
            )
            return replace(source, columns=tuple(edge for edge in edges if fold(edge.target.name) in kept))

        self.sources = list(map(follow, self.sources))
        self.gaps = [
            replace(gap, column=renamed.get(fold(gap.column or ""), gap.column)) for gap in self.gaps
        ]


def _through(source: Source, read: Source, onward: dict[str, list[ColumnEdge]]) -> Source:
    columns = tuple(
        ColumnEdge(
            a.source,
            b.target,
            a.subtype.then(b.subtype),
            a.masking or b.masking,
            b.expression or a.expression,
            a.fields_through(b),
        )
        for a in source.columns
        for b in onward[fold(a.target.name)]
    )
    behind = (
        SteeringColumn(edge.source, each.subtype)
        for each in read.steering
        for edge in source.columns
        if fold(edge.target.name) == fold(each.column.name)
    )
    steering = tuple(dict.fromkeys((*source.steering, *behind)))
    return Source(source.relation, tuple(dict.fromkeys(columns)), steering, source.indirect or read.indirect)
