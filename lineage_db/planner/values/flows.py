"""What the resolver computes: for every expression and query, the base columns behind it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from sqlglot import exp

from lineage_db.model import FieldEdge, FieldUse, Subtype
from lineage_db.planner.gaps import GapCode
from lineage_db.text.names import fold

#: The routes of a whole column, of anything computed from one, and of one that gives nothing.
COPIED, DERIVED, UNUSED = (FieldEdge(use=use) for use in (FieldUse.COPY, FieldUse.DERIVE, FieldUse.NONE))


class SourceFlow(NamedTuple):
    """One base column reaching a value. `relation` indexes `Context.relations`."""

    relation: int
    #: None stands for the relation's rows, as `count(*)` reads them.
    column: str | None
    subtype: Subtype = Subtype.IDENTITY
    masking: bool = False
    #: The relation's rows are counted.
    counted: bool = False
    #: Which field of the column reaches which field of the value. See `routes`.
    route: FieldEdge = COPIED


class LogicStep:
    """One step of a value's logic, of which there are three kinds.

    A stored column has only a name. A reference has the name by which an expression uses its inputs.
    A computation has parts, which make up its text.
    """

    __slots__ = ("inputs", "name", "parts")

    def __init__(
        self, name: str = "", inputs: tuple[LogicStep, ...] = (), parts: tuple[exp.Expr | str, ...] = ()
    ) -> None:
        self.name = name
        self.inputs = inputs
        self.parts = parts


class Clause(NamedTuple):
    """A join, a filter or a grouping."""

    subtype: Subtype
    node: exp.Expr
    step: LogicStep
    #: Set if `step` spells out what the clause only refers to.
    as_written: LogicStep | None = None


class Unknown(NamedTuple):
    """A part of a value that could not be traced. It becomes a gap if it reaches the target."""

    code: GapCode
    message: str


class Struct(NamedTuple):
    """The shape of a struct that the query builds."""

    fields: tuple[Field, ...]


class Items(NamedTuple):
    """The shape of a list that the query builds."""

    element: Value


#: What is inside a value: a struct or a list built in the query, a DuckDB type, or None if not known.
Shape: TypeAlias = Struct | Items | str | None


class Value(NamedTuple):
    """What an expression or a column is made of."""

    #: With each flow, the nearest expression that does more than pass it on.
    flows: Mapping[SourceFlow, exp.Expr | None] = {}
    unknowns: frozenset[Unknown] = frozenset()
    shape: Shape = None
    #: The last steps of its logic.
    steps: tuple[LogicStep, ...] = ()

    def through(self, subtype: Subtype, node: exp.Expr | None = None, *, masking: bool = False) -> Value:
        """This value as the input of an operation. What comes out has no known shape, and no fields."""
        flows = {}
        for (relation, column, before, masked, counted, route), earlier in self.flows.items():
            if route is not UNUSED:
                route = FieldEdge(route.source) if route.source else DERIVED
            flows[SourceFlow(relation, column, before.then(subtype), masked or masking, counted, route)] = (
                node or earlier
            )
        return Value(flows, self.unknowns, None, self.steps)

    def passed(self, subtype: Subtype, node: exp.Expr | None = None) -> Value:
        """Like `through`, for an operation that leaves every field where it is."""
        flows = {
            SourceFlow(relation, column, before.then(subtype), masked, counted, route): node or earlier
            for (relation, column, before, masked, counted, route), earlier in self.flows.items()
        }
        return Value(flows, self.unknowns, None, self.steps)

    def sources(self) -> set[tuple[object, ...]]:
        """Equal for values with the same flows between whole columns."""
        return {flow[:-1] for flow in self.flows}

    def shaped(self, shape: Shape) -> Value:
        return Value(self.flows, self.unknowns, shape, self.steps)

    def counting(self) -> Value:
        """The number of the rows that this value stands for."""
        flows = {flow._replace(counted=flow.column is None): node for flow, node in self.flows.items()}
        return Value(flows, self.unknowns, None, self.steps)

    def called(self, name: str) -> Value:
        """This value as an expression uses it, by a name."""
        steps = self.steps
        if not steps or (len(steps) == 1 and (steps[0].name == name or fold(steps[0].name) == fold(name))):
            return self
        return Value(self.flows, self.unknowns, self.shape, (LogicStep(name, steps),))

    def computed(self, *parts: exp.Expr | str) -> Value:
        """This value as the result of a piece of SQL."""
        steps = (LogicStep("", self.steps, parts),)
        return self.mapped(lambda part: Value(part.flows, part.unknowns, part.shape, steps))

    def mapped(self, change: Callable[[Value], Value]) -> Value:
        """With a change to the value, and to each part of its shape."""
        shape = self.shape
        if isinstance(shape, Items):
            shape = Items(shape.element.mapped(change))
        elif isinstance(shape, Struct):
            shape = Struct(tuple(part._replace(value=part.value.mapped(change)) for part in shape.fields))
        return change(self if shape is self.shape else self.shaped(shape))


CONSTANT = Value()


def unknown(code: GapCode, message: str) -> Value:
    return Value(unknowns=frozenset((Unknown(code, message),)))


def union(values: Iterable[Value]) -> Value:
    """All the inputs of several values, with no shape."""
    flows: dict[SourceFlow, exp.Expr | None] = {}
    unknowns = CONSTANT.unknowns
    steps: list[LogicStep] = []
    for value in values:
        flows.update(value.flows)
        steps += value.steps
        if value.unknowns:
            unknowns |= value.unknowns
    return Value(flows, unknowns, None, tuple(dict.fromkeys(steps) if len(steps) > 1 else steps))


def listed(items: Iterable[exp.Expr | str], separator: str = ", ") -> list[exp.Expr | str]:
    """The parts of a step whose text is a list."""
    return [part for item in items for part in (separator, item)][1:]


class ColumnRun(NamedTuple):
    """Adjacent columns whose number and names the text does not give: a file's, or a dynamic pivot's."""

    #: What the columns are made of, by position, repeating.
    cycle: tuple[Value, ...]
    #: Set when a column's name says more about it than its position.
    by_name: Callable[[str], Value] | None = None
    #: Folded names that are known not to be among them.
    excluded: frozenset[str] = frozenset()
    #: They are a relation's columns, so any name may be one of them.
    any_name: bool = False
    may_be_empty: bool = False
    #: Of a dynamic pivot's columns: whether the data has a value that would give this folded name.
    has_value: Callable[[str], bool] | None = None
    #: Every one of their names ends in one of these. Empty if a name could end in anything.
    endings: tuple[str, ...] = ()

    def may_have(self, name: str) -> bool:
        """Whether a folded name could be among them, perhaps with the number of a duplicate."""
        if name in self.excluded:
            return False
        return not self.endings or any(
            re.search(rf"{re.escape(ending)}([_:]\d+)*$", name) for ending in self.endings
        )

    def named(self, name: str) -> Value:
        return self.by_name(name) if self.by_name else self.any_column()

    def any_column(self) -> Value:
        first, *others = self.cycle
        if all(other.sources() == first.sources() for other in others):
            return first if not others else union(self.cycle)
        return unknown(GapCode.AMBIGUOUS_COLUMN, "a column could be any of several that the data decides")

    def thinned(self, gone: Iterable[str] = ()) -> ColumnRun:
        """With some columns taken out, perhaps all: positions no longer tell which is which."""
        return self._replace(
            cycle=(self.any_column(),), excluded=self.excluded | set(gone), may_be_empty=True
        )

    def mapped(self, change: Callable[[Value], Value]) -> ColumnRun:
        by_name = self.by_name
        return self._replace(
            cycle=tuple(map(change, self.cycle)), by_name=by_name and (lambda n: change(by_name(n)))
        )


class Field(NamedTuple):
    """A column of a query's result, or a field of a struct."""

    #: Empty where the engine makes one up.
    name: str
    value: Value
    #: What an unnamed field may be called: its expression, or likely names.
    hint: exp.Expr | tuple[str, ...] = ()
    #: Set when this stands for an unknown number of columns. `value` is then all of them together.
    run: ColumnRun | None = None


def open_field(run: ColumnRun, name: str = "") -> Field:
    return Field(name, union(run.cycle), run=run)


@dataclass(slots=True)
class Reads:
    """All that a query touches, apart from the values that it returns."""

    relations: set[int] = field(default_factory=set)
    steering: set[tuple[int, str, Subtype, FieldEdge]] = field(default_factory=set)
    unknowns: set[Unknown] = field(default_factory=set)
    #: Relations that an EXISTS or a condition reads, perhaps without naming a column.
    probed: set[int] = field(default_factory=set)
    #: By the id of their node.
    clauses: dict[int, Clause] = field(default_factory=dict)

    def add(self, other: Reads) -> None:
        self.relations |= other.relations
        self.steering |= other.steering
        self.unknowns |= other.unknowns
        self.probed |= other.probed
        self.clauses.update(other.clauses)

    def note(self, subtype: Subtype, node: exp.Expr, *parts: exp.Expr | str, uses: Value = CONSTANT) -> None:
        """Keep the text of the clause at a node, and the logic of what it uses."""
        self.clauses[id(node)] = Clause(subtype, node, LogicStep("", uses.steps, parts))

    def restate(self, node: exp.Expr, *parts: exp.Expr | str, uses: Value) -> None:
        """Give a clause that was noted the text that all its spellings share."""
        subtype, _, written, _ = self.clauses[id(node)]
        self.clauses[id(node)] = Clause(subtype, node, LogicStep("", uses.steps, parts), written)

    def steer(self, value: Value, subtype: Subtype) -> None:
        for relation, column, _, _, _, route in value.flows:
            if column is None:
                self.probed.add(relation)
            else:
                if route.use == FieldUse.COPY or route.target:
                    route = FieldEdge(route.source) if route.source else DERIVED
                self.steering.add((relation, column, subtype, route))
        self.unknowns |= value.unknowns


@dataclass(slots=True)
class Rows:
    """A query's result. Its parts may be shared, and are not changed once it is returned."""

    fields: list[Field]
    reads: Reads
    #: The relations whose rows these are, for `count(*)`.
    origin: Value = CONSTANT
    #: The fields by folded name, where that is at hand.
    by_name: Mapping[str, Field] | None = None
    #: Columns that no star shows, such as `rowid`. They say which row it is.
    row_columns: frozenset[str] = frozenset()

    def everything(self) -> Value:
        return union(field.value for field in self.fields)

    def with_fields(self, fields: list[Field]) -> Rows:
        return Rows(fields, self.reads, self.origin, row_columns=self.row_columns)


def opaque_rows(code: GapCode, message: str) -> Rows:
    """Rows of which nothing is known."""
    run = ColumnRun((unknown(code, message),), any_name=True)
    return Rows([open_field(run)], Reads(unknowns={Unknown(code, message)}))
