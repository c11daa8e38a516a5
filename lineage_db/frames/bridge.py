"""Takes followed frames out of a statement's lineage, and puts what they were made of in their place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from lineage_db.algebra import Cell
from lineage_db.frames.trace import ROWS, Origin, Trace
from lineage_db.model import (
    FETCHED,
    Column,
    ColumnEdge,
    ColumnLogic,
    Condition,
    Gap,
    ObjectKind,
    QueryLineage,
    Relation,
    Source,
    SteeringColumn,
    Subtype,
    Target,
)
from lineage_db.text.names import display, fold

#: The `catalog_type` under which the planner sees a frame.
FRAME = "frame"
#: The gap of a column that could not be followed.
UNFOLLOWED = "UNFOLLOWED_FRAME"


class Read(NamedTuple):
    """What an origin read: the lineage of its result."""

    sources: tuple[Source, ...] = ()
    #: The result's column for each column of the origin's flows. One that is missing is not known.
    columns: Mapping[str, str] = {}
    gaps: tuple[Gap, ...] = ()
    possible: tuple[Relation, ...] = ()
    #: The logic of the result's columns, by name, and the query's conditions.
    expressions: Mapping[str, str] = {}
    conditions: tuple[Condition, ...] = ()


class Origins(Protocol):
    def read(self, origin: Origin, columns: Iterable[str]) -> Read:
        """What an origin read, for at least these columns of its flows."""

    def everything(self) -> Iterable[Relation]:
        """All the objects whose rows the program may hold."""


def as_relation(name: str, columns: Sequence[str]) -> Relation:
    """A frame as the planner sees it. Like DuckDB, it numbers the names that differ only in case."""
    unique: dict[str, str] = {}
    for column in columns:
        candidates = (f"{column}_{number}" if number else column for number in range(len(columns) + 1))
        chosen = next(each for each in candidates if fold(each) not in unique)
        unique[fold(chosen)] = chosen
    return Relation(
        "", "", name, ObjectKind.TABLE, FRAME, transient=True, columns=tuple(map(Column, unique.values()))
    )


def has_frames(lineage: QueryLineage) -> bool:
    return any(
        source.relation.catalog_type == FRAME for target in lineage.targets for source in target.sources
    )


def bridge(lineage: QueryLineage, frames: Mapping[str, Trace], origins: Origins) -> QueryLineage:
    """The lineage without its frames, which are given by the folded names of their relations."""
    targets, gaps = [], list(lineage.gaps)
    for target in lineage.targets:
        built = _Bridged(target, origins)
        for source in target.sources:
            if source.relation.catalog_type == FRAME:
                built.add_frame(source, frames[fold(source.relation.name)])
            else:
                built.add_source(source)
        targets.append(built.target())
        gaps += built.gaps
    return replace(lineage, targets=tuple(targets), gaps=tuple(dict.fromkeys(gaps)))


class _Index:
    """An origin's lineage, by the columns of its result."""

    def __init__(self, read: Read) -> None:
        self.read = read
        self.edges: dict[str, list[tuple[Relation, ColumnEdge]]] = defaultdict(list)
        self.counted: dict[str, list[Relation]] = defaultdict(list)
        for source in read.sources:
            for edge in source.columns:
                self.edges[edge.target.name].append((source.relation, edge))
            for column in source.counted:
                self.counted[column.name].append(source.relation)

    def definition(self, column: str) -> list[str]:
        """How the query computes a column of its result. Nothing for a mere copy."""
        expression = self.read.expressions.get(column)
        copied = [display((edge.source.name,)) for _, edge in self.edges[column]]
        return [] if expression in (None, *copied) else [f"{FETCHED}{display((column,))} = {expression}"]


class _Parts:
    """What one source gives a target."""

    def __init__(self) -> None:
        self.edges: dict[ColumnEdge, None] = {}
        self.steering: dict[SteeringColumn, None] = {}
        self.counted: dict[Column, None] = {}
        self.gives_rows = False

    def source(self, relation: Relation) -> Source:
        edges = sorted(self.edges, key=lambda edge: (edge.target.name, edge.source.name, edge.subtype))
        steering = sorted(self.steering, key=lambda each: (each.column.name, each.subtype))
        gives = bool(self.edges or self.counted or self.gives_rows)
        return Source(relation, tuple(edges), tuple(steering), not gives, tuple(self.counted))


class _Bridged:
    """One target, while its sources are gathered."""

    def __init__(self, target: Target, origins: Origins) -> None:
        self._target, self._origins = target, origins
        self._parts: dict[Relation, _Parts] = defaultdict(_Parts)
        self._possible: dict[Relation, None] = dict.fromkeys(target.possible)
        self._indexes: dict[Origin, _Index] = {}
        self._columns: dict[Origin, set[str]] = defaultdict(set)
        self._is_unbounded = False
        #: The logic of the origins' queries: by the target's column, and of its rows.
        self._definitions: dict[str, set[str]] = defaultdict(set)
        self._conditions: set[tuple[Subtype, str]] = set()
        self.gaps: list[Gap] = []

    def add_source(self, source: Source, relation: Relation | None = None) -> None:
        parts = self._parts[relation or source.relation]
        parts.edges.update(dict.fromkeys(source.columns))
        parts.steering.update(dict.fromkeys(source.steering))
        parts.counted.update(dict.fromkeys(source.counted))
        parts.gives_rows |= not source.indirect

    def add_frame(self, source: Source, trace: Trace) -> None:
        names = [column.name for column in source.relation.columns or ()]
        cells = dict(zip(names, trace.cells, strict=True))
        self._indexes.clear()
        for cell in trace.parts():
            for flow in cell.flows:
                self._columns[flow.dataset].add(flow.column)
        for edge in source.columns:
            self._add_value(cells.get(edge.source.name, trace.rows), edge)
        for column in source.counted:
            self._add_value(trace.count(), ColumnEdge(column, column, Subtype.AGGREGATION))
        for steering in source.steering:
            self._add_steering(cells.get(steering.column.name, trace.rows), steering.subtype)
        self._add_steering(trace.steering, None)
        self._add_steering(trace.rows, None)
        if not source.indirect and not source.columns:
            for flow in trace.rows.flows:
                for each in self._index(flow.dataset).read.sources:
                    self._parts[each.relation].gives_rows |= not each.indirect

    def _index(self, origin: Origin) -> _Index:
        """Whatever steered an origin's query steers all that is made of its result."""
        if origin not in self._indexes:
            read = self._origins.read(origin, self._columns[origin] - {ROWS})
            self._indexes[origin] = _Index(read)
            self._conditions.update(
                (each.subtype, FETCHED + each.text) for each in read.conditions if each.text
            )
            for source in read.sources:
                self._parts[source.relation].steering.update(dict.fromkeys(source.steering))
                # A file of unknown shape has no columns, and still feeds what reads it.
                self._parts[source.relation].gives_rows |= not (
                    source.indirect or source.columns or source.counted
                )
            self._carry_gaps(read, None, None)
        return self._indexes[origin]

    def _carry_gaps(self, read: Read, column: str | None, to: str | None) -> None:
        found = [
            replace(gap, relation=self._target.relation, column=to)
            for gap in read.gaps
            if gap.column == column
        ]
        if found:
            self.gaps += found
            self._possible.update(dict.fromkeys(read.possible))

    def _column(self, origin: Origin, column: str, to: str | None) -> str | None:
        """A flow's column as its origin's result names it; None, with a gap, if that is not known."""
        read = self._index(origin).read
        name = read.columns.get(column)
        if name is None:
            self._add_gap("a column of a query's result is not known", to)
            self._possible.update(dict.fromkeys((*read.possible, *(each.relation for each in read.sources))))
        else:
            self._carry_gaps(read, name, to)
        return name

    def _add_value(self, cell: Cell, outer: ColumnEdge) -> None:
        self._add_doubts(cell, outer.target.name)
        for flow in cell.flows:
            index = self._index(flow.dataset)
            if flow.column == ROWS:
                counted = [each.relation for each in index.read.sources if not each.indirect]
            elif (name := self._column(flow.dataset, flow.column, outer.target.name)) is not None:
                counted = index.counted[name]
                self._definitions[outer.target.name].update(index.definition(name))
                for relation, inner in index.edges[name]:
                    self._parts[relation].edges[_joined(inner, flow.subtype, flow.masking, outer)] = None
            else:
                continue
            for relation in counted:
                self._parts[relation].counted[outer.target] = None

    def _add_steering(self, cell: Cell, subtype: Subtype | None) -> None:
        self._add_doubts(cell, None)
        for flow in cell.flows:
            index = self._index(flow.dataset)
            if flow.column != ROWS and (name := self._column(flow.dataset, flow.column, None)) is not None:
                self._conditions.update((Subtype.FILTER, text) for text in index.definition(name))
                for relation, inner in index.edges[name]:
                    self._parts[relation].steering[SteeringColumn(inner.source, subtype or flow.subtype)] = (
                        None
                    )

    def _add_doubts(self, cell: Cell, column: str | None) -> None:
        for doubt in sorted(cell.warnings, key=lambda each: each.message):
            self._add_gap(doubt.message, column)
            self._is_unbounded |= not doubt.is_bounded
            for origin in doubt.origins:
                read = self._origins.read(origin, ())
                self._possible.update(
                    dict.fromkeys((*read.possible, *(each.relation for each in read.sources)))
                )

    def _add_gap(self, message: str, column: str | None) -> None:
        self.gaps.append(Gap(UNFOLLOWED, message, self._target.relation, column))

    def target(self) -> Target:
        target, within = self._target, self._target.within
        if self._is_unbounded:
            self._possible.update(dict.fromkeys(self._origins.everything()))
        if not target.replaces and target.relation in self._parts:
            if within is not None:
                self.add_source(within, target.relation)
            within = self._parts.pop(target.relation).source(target.relation)
        sources = sorted(
            (parts.source(each) for each, parts in self._parts.items()), key=lambda s: s.relation.parts
        )
        possible = sorted((each for each in self._possible if each != target.relation), key=lambda r: r.parts)
        conditions = (*target.conditions, *(Condition(*each) for each in sorted(self._conditions)))
        target = replace(target, logic=self._logic(), conditions=conditions)
        return replace(target, sources=tuple(sources), within=within, possible=tuple(possible))

    def _logic(self) -> tuple[ColumnLogic, ...]:
        logic = {each.column: each.expression for each in self._target.logic}
        for column, definitions in sorted(self._definitions.items()):
            if definitions:
                logic[column] = "; ".join((logic.get(column) or display((column,)), *sorted(definitions)))
        return tuple(ColumnLogic(*each) for each in logic.items())


def _joined(inner: ColumnEdge, subtype: Subtype, masking: bool, outer: ColumnEdge) -> ColumnEdge:
    """The edge through an origin's query, the frames' steps and the statement that reads the frame."""
    if subtype is Subtype.IDENTITY and outer.subtype is Subtype.IDENTITY and not outer.fields:
        return replace(inner, target=outer.target, masking=inner.masking or masking or outer.masking)
    if inner.fields or outer.fields:  # they are not followed through a frame, so the column is no copy
        subtype = subtype.then(Subtype.TRANSFORMATION)
    whole = inner.subtype.then(subtype).then(outer.subtype)
    return ColumnEdge(
        inner.source, outer.target, whole, inner.masking or masking or outer.masking, outer.expression
    )
