"""What the resolver computes: for every expression and query, the base columns behind it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.gaps import GapCode


class Flow(NamedTuple):
    """One base column reaching a value. `relation` indexes `Context.relations`."""

    relation: int
    #: None stands for the relation's rows, as `count(*)` reads them.
    column: str | None
    subtype: Subtype = Subtype.IDENTITY
    masking: bool = False


class Unknown(NamedTuple):
    """A part of a value that could not be traced. It becomes a gap if it reaches the target."""

    code: GapCode
    message: str


class Struct(NamedTuple):
    fields: tuple[Field, ...]


class Items(NamedTuple):
    element: Value


#: What is inside a value: a struct or a list built in the query, a DuckDB type, or None if not known.
Shape: TypeAlias = Struct | Items | str | None


class Value(NamedTuple):
    #: With each flow, the nearest expression that does more than pass it on.
    flows: Mapping[Flow, exp.Expr | None] = {}
    unknowns: frozenset[Unknown] = frozenset()
    shape: Shape = None

    def through(self, subtype: Subtype, node: exp.Expr | None = None, *, masking: bool = False) -> Value:
        """This value as the input of an operation. What comes out has no known shape."""
        flows = {
            Flow(relation, column, before.then(subtype), masked or masking): node or earlier
            for (relation, column, before, masked), earlier in self.flows.items()
        }
        return Value(flows, self.unknowns)

    def shaped(self, shape: Shape) -> Value:
        return Value(self.flows, self.unknowns, shape)


CONSTANT = Value()


def unknown(code: GapCode, message: str) -> Value:
    return Value(unknowns=frozenset((Unknown(code, message),)))


def union(values: Iterable[Value]) -> Value:
    """All the inputs of several values, with no shape."""
    flows: dict[Flow, exp.Expr | None] = {}
    unknowns = CONSTANT.unknowns
    for value in values:
        flows.update(value.flows)
        if value.unknowns:
            unknowns |= value.unknowns
    return Value(flows, unknowns)


@dataclass(frozen=True, slots=True)
class Run:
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
        if all(other.flows.keys() == first.flows.keys() for other in others):
            return first if not others else union(self.cycle)
        return unknown(GapCode.AMBIGUOUS_COLUMN, "a column could be any of several that the data decides")

    def thinned(self, gone: Iterable[str] = ()) -> Run:
        """With some columns taken out, perhaps all: positions no longer tell which is which."""
        return replace(
            self, cycle=(self.any_column(),), excluded=self.excluded | set(gone), may_be_empty=True
        )

    def mapped(self, change: Callable[[Value], Value]) -> Run:
        by_name = self.by_name
        return replace(
            self, cycle=tuple(map(change, self.cycle)), by_name=by_name and (lambda n: change(by_name(n)))
        )


class Field(NamedTuple):
    #: Empty where the engine makes one up.
    name: str
    value: Value
    #: What an unnamed field may be called: its expression, or likely names.
    hint: exp.Expr | tuple[str, ...] = ()
    #: Set when this stands for an unknown number of columns. `value` is then all of them together.
    run: Run | None = None


def open_field(run: Run, name: str = "") -> Field:
    return Field(name, union(run.cycle), run=run)


@dataclass(slots=True)
class Reads:
    """All that a query touches, apart from the values that it returns."""

    relations: set[int] = field(default_factory=set)
    steering: set[tuple[int, str, Subtype]] = field(default_factory=set)
    unknowns: set[Unknown] = field(default_factory=set)
    #: Relations that an EXISTS or a condition reads, perhaps without naming a column.
    probed: set[int] = field(default_factory=set)

    def add(self, other: Reads) -> None:
        self.relations |= other.relations
        self.steering |= other.steering
        self.unknowns |= other.unknowns
        self.probed |= other.probed

    def steer(self, value: Value, subtype: Subtype) -> None:
        for relation, column, _, _ in value.flows:
            if column is None:
                self.probed.add(relation)
            else:
                self.steering.add((relation, column, subtype))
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
    run = Run((unknown(code, message),), any_name=True)
    return Rows([open_field(run)], Reads(unknowns={Unknown(code, message)}))
