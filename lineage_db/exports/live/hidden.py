"""Objects that events never name: temporary ones, and those built under a throw-away name.

The history bridges them at a flush. Events cannot wait for one, so here the same bridging runs on names.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from lineage_db.graph.model import RecordedStatement
from lineage_db.history.ledger import edges, fields
from lineage_db.history.ledger.bridging import bridge
from lineage_db.history.records import Edge, GapRecord
from lineage_db.model import (
    Column,
    ColumnEdge,
    FieldEdge,
    Gap,
    LineageKind,
    Relation,
    Source,
    SteeringColumn,
    Subtype,
)
from lineage_db.text.names import fold

_HIDDEN, _READER = "hidden", "reader"


@dataclass
class Contents:
    """What has gone into an object, from objects that are not hidden."""

    sources: list[Source] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    statements: list[RecordedStatement] = field(default_factory=list)
    #: What flows between its own columns, as by an UPDATE or into a generated column.
    own: list[Source] = field(default_factory=list)

    def add(self, other: Contents) -> None:
        """Repeats add nothing, so a loop that fills a temporary table takes no memory."""
        self.sources = list(dict.fromkeys((*self.sources, *other.sources)))
        self.own = list(dict.fromkeys((*self.own, *other.own)))
        self.gaps = list(dict.fromkeys((*self.gaps, *other.gaps)))
        self.statements = [*self.statements[:9], *other.statements][:10]

    def read_as(self, read: Source) -> Contents:
        """What a statement that reads this object takes from the objects behind it."""
        inputs = [_edge(source, str(number), _HIDDEN) for number, source in enumerate(self.sources)]
        inputs += [_edge(source, _HIDDEN, _HIDDEN) for source in self.own]
        gaps = [
            GapRecord("", gap.code, gap.message, _HIDDEN, gap.column and _id(_HIDDEN, gap.column), None, 0)
            for gap in self.gaps
        ]
        found, carried = bridge(inputs, gaps, _edge(read, _HIDDEN, _READER))
        return Contents(
            [_source(edge, self.sources[int(edge.source_lineage_key)].relation) for edge in found],
            [
                Gap(gap.code, gap.message, column=gap.column_id and _column(gap.column_id).name)
                for gap in carried
            ],
        )

    def keep_columns(self, names: Iterable[str], renamed: dict[str, str]) -> None:
        """Follow an ALTER. `renamed` goes from a folded old name to the new one."""
        kept = set(map(fold, names))

        def new(column: Column) -> Column:
            return replace(column, name=renamed.get(fold(column.name), column.name))

        def follow(source: Source, *, is_own: bool) -> Source:
            flows = (
                replace(e, source=new(e.source) if is_own else e.source, target=new(e.target))
                for e in source.columns
            )
            steering = (
                replace(each, column=new(each.column)) if is_own else each for each in source.steering
            )
            # A column that is dropped may still lie on the way to another.
            needed = kept | {fold(new(flow.source).name) for each in self.own for flow in each.columns}
            columns = tuple(flow for flow in flows if fold(flow.target.name) in needed)
            return replace(
                source, columns=columns, steering=tuple(steering), counted=tuple(map(new, source.counted))
            )

        self.sources = [follow(source, is_own=False) for source in self.sources]
        self.own = [follow(source, is_own=True) for source in self.own]
        self.gaps = [
            replace(gap, column=renamed.get(fold(gap.column or ""), gap.column)) for gap in self.gaps
        ]


def _id(owner: str, name: str) -> str:
    """Stands in for a column's id. Only the hidden object's columns are matched, so only those are folded."""
    return f"{owner} {fold(name) if owner == _HIDDEN else name}"


def _column(column_id: str) -> Column:
    return Column(column_id.partition(" ")[2])


def _edge(source: Source, source_key: str, target_key: str) -> Edge:
    read = [*(flow.source for flow in source.columns), *(each.column for each in source.steering)]
    written = [*(flow.target for flow in source.columns), *source.counted]
    edge = Edge("", source_key, target_key, LineageKind.DML)
    source_ids = {fold(column.name): _id(source_key, column.name) for column in read}
    edges.set_columns(edge, source, source_ids, {fold(c.name): _id(target_key, c.name) for c in written})
    return edge


def _source(edge: Edge, relation: Relation) -> Source:
    routes = fields.routes_of([edge])

    def fields_of(ends: fields.Ends) -> tuple[FieldEdge, ...]:
        found = tuple(sorted({field for field, _ in routes[ends]}))
        return () if found == (FieldEdge.whole(ends.subtype),) else found

    flows = (
        ColumnEdge(
            _column(flow["source_id"]),
            _column(flow["target_id"]),
            Subtype(flow["subtype"] or Subtype.TRANSFORMATION),
            flow["masking"],
            flow["expression"],
            fields_of(fields.Ends(flow["source_id"], flow["target_id"], flow["subtype"])),
        )
        for flow in edge.column_flows
    )
    steering = (
        SteeringColumn(
            _column(s["column_id"]),
            Subtype(s["subtype"]),
            fields_of(fields.Ends(s["column_id"], None, s["subtype"])),
        )
        for s in edge.steering_columns
    )
    counted = tuple(map(_column, edge.counted_columns))
    return Source(
        relation, tuple(dict.fromkeys(flows)), tuple(dict.fromkeys(steering)), edge.indirect, counted
    )
