"""What the resolver computes: for every expression and query, the base columns behind it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import exp

from lineage_db.model import Subtype


class Flow(NamedTuple):
    """One base column reaching a value. `relation` indexes `Context.relations`."""

    relation: int
    #: None stands for the relation's rows, as `count(*)` reads them.
    column: str | None
    subtype: Subtype = Subtype.IDENTITY
    masking: bool = False


class Unknown(NamedTuple):
    """A part of a value that could not be traced. It becomes a gap if it reaches the target."""

    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Value:
    flows: frozenset[Flow] = frozenset()
    unknowns: frozenset[Unknown] = frozenset()
    #: The nearest expression that does more than pass the value on.
    expression: exp.Expression | None = field(default=None, compare=False)

    def through(self, subtype: Subtype, masking: bool = False) -> Value:
        """This value as the input of an operation."""
        flows = frozenset(
            Flow(flow.relation, flow.column, flow.subtype.then(subtype), flow.masking or masking)
            for flow in self.flows
        )
        return Value(flows, self.unknowns, self.expression)

    def computed_by(self, expression: exp.Expression) -> Value:
        return replace(self, expression=expression)


CONSTANT = Value()


def unknown(code: str, message: str) -> Value:
    return Value(unknowns=frozenset((Unknown(code, message),)))


def union(values: Iterable[Value]) -> Value:
    parts = [value for value in values if value.flows or value.unknowns]
    if len(parts) < 2:
        return parts[0] if parts else CONSTANT
    return Value(
        frozenset().union(*(part.flows for part in parts)),
        frozenset().union(*(part.unknowns for part in parts)),
        next((part.expression for part in parts if part.expression is not None), None),
    )


class Field(NamedTuple):
    name: str
    value: Value


@dataclass(slots=True)
class Reads:
    """All that a query touches, apart from the values that it returns."""

    relations: set[int] = field(default_factory=set)
    steering: set[tuple[int, str, Subtype]] = field(default_factory=set)
    unknowns: set[Unknown] = field(default_factory=set)

    def add(self, other: Reads) -> None:
        self.relations |= other.relations
        self.steering |= other.steering
        self.unknowns |= other.unknowns

    def steer(self, value: Value, subtype: Subtype) -> None:
        self.steering.update((f.relation, f.column, subtype) for f in value.flows if f.column is not None)
        self.unknowns |= value.unknowns


@dataclass(slots=True)
class Rows:
    """A query's result."""

    fields: list[Field]
    reads: Reads
    #: The relations whose rows these are, for `count(*)`.
    origin: Value = CONSTANT
    #: Set when the columns are not all known: what any further column is made of.
    rest: Value | None = None

    def renamed(self, names: list[str]) -> Rows:
        """With a column list, as in `AS t(a, b)`, which may be shorter than the result."""
        fields = [Field(name, old.value) for name, old in zip(names, self.fields, strict=False)]
        return replace(self, fields=fields + self.fields[len(fields) :])
