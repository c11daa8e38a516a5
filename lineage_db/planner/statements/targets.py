"""Resolved values -> the public model."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from sqlglot import exp

from lineage_db.model import (
    MAX_FIELD_EDGES,
    Column,
    ColumnEdge,
    FieldEdge,
    Gap,
    Relation,
    Source,
    SteeringColumn,
    Subtype,
    Target,
)
from lineage_db.planner.context import Context, identity
from lineage_db.planner.statements import logic
from lineage_db.planner.values import shapes
from lineage_db.planner.values.flows import COPIED, DERIVED, UNUSED, Field, Reads, Struct, Unknown, Value

_MAX_EXPRESSION = 2_000
#: A name recurs in edge after edge, and a frozen record is slow to make.
_column = lru_cache(maxsize=1024)(Column)
#: A flow's relation, column, subtype and masking.
_WHOLE_COLUMNS = itemgetter(slice(4))


@dataclass(slots=True)
class PlannedWrite:
    """What a statement puts into one relation. A column may be assigned more than once."""

    relation: Relation
    reads: Reads
    #: A field without a name stands for columns whose names are not known.
    fields: list[Field] = field(default_factory=list)
    replaces: bool = False
    #: Columns computed from others of the same build.
    generated: list[Field] = field(default_factory=list)
    #: False for the result of a query whose logic no one keeps.
    has_logic: bool = True


def to_target(context: Context, write: PlannedWrite) -> tuple[Target, list[Gap]]:
    edges = _edges(context, write.relation, write.fields)
    counted = _counted(write.fields)
    givers = _givers(write)
    steering: dict[int, list[SteeringColumn]] = defaultdict(list)
    for (index, column, subtype), group in groupby(sorted(write.reads.steering), lambda found: found[:3]):
        used = _field_edges([route for *_, route in group])
        steering[index].append(SteeringColumn(_column(column), subtype, () if DERIVED in used else used))

    sources = []
    generated = _edges(context, write.relation, write.generated).values() if write.generated else ()
    own_edges = [edge for found in generated for edge in found]
    own_steering: list[SteeringColumn] = []
    own_counted: tuple[Column, ...] = ()
    for index in sorted(write.reads.relations):
        relation = context.relations[index]
        if identity(relation) == identity(write.relation) and not write.replaces:
            own_edges += edges[index]
            own_steering, own_counted = steering[index], tuple(counted[index])
            continue
        gives = index in givers or not (steering[index] or index in write.reads.probed)
        sources.append(
            Source(relation, tuple(edges[index]), tuple(steering[index]), not gives, tuple(counted[index]))
        )
    within = None
    if own_edges or own_steering or own_counted:
        indirect = not (own_edges or own_counted)
        within = Source(write.relation, tuple(own_edges), tuple(own_steering), indirect, own_counted)
    written = tuple(map(_column, dict.fromkeys(f.name for f in (*write.fields, *write.generated) if f.name)))
    gaps = _gaps(write)
    deletes = own_steering and not write.fields
    has_logic = (
        write.has_logic
        and not context.edges_only
        and (sources or own_edges or own_counted or gaps or deletes)
    )
    target = Target(
        write.relation,
        tuple(sources),
        within,
        written,
        write.replaces,
        logic=logic.of_columns(context, (*write.fields, *write.generated)) if has_logic else (),
        conditions=logic.of_clauses(context, write.reads.clauses.values()) if has_logic else (),
    )
    return target, gaps


def _counted(fields: list[Field]) -> dict[int, dict[Column, None]]:
    """By relation, the columns that count its rows."""
    counted: dict[int, dict[Column, None]] = defaultdict(dict)
    for name, value, _, _ in fields:
        for flow in value.flows:
            if flow.counted and name:
                counted[flow.relation][Column(name)] = None
    return counted


def _givers(write: PlannedWrite) -> set[int]:
    """The relations whose values, or number of rows, reach the target."""
    flows = [flow for each in write.fields for flow in each.value.flows]
    valued = {flow.relation for flow in flows if flow.column is not None}
    counted = {flow.relation for flow in flows}
    if not valued:
        return counted
    # `count(*)` counts a join's rows. A side of it that gives no value only decides which rows there are.
    joined = {index for index, _, subtype, _ in write.reads.steering if subtype is Subtype.JOIN}
    return valued | (counted - joined)


def _edges(context: Context, target: Relation, fields: list[Field]) -> dict[int, list[ColumnEdge]]:
    """By source relation, in a fixed order and without repeats."""
    types = {column.name: column.type for column in target.columns or ()}
    routes: dict[tuple[int, str, str, Subtype, bool], list[FieldEdge]] = defaultdict(list)
    nodes: dict[tuple[int, str, str, Subtype, bool], exp.Expr | None] = {}
    nested: set[str] = set()
    for name, value, _, _ in fields:
        flows = _as_stored(value, types.get(name)).flows if name else {}
        for flow in sorted([flow for flow in flows if flow.column is not None], key=_WHOLE_COLUMNS):
            key = (flow.relation, flow.column or "", name, flow.subtype, flow.masking)
            routes[key].append(flow.route)
            nodes.setdefault(key, flows[flow])
        if shapes.has_fields(types.get(name) or value.shape):
            nested.add(name)
    edges: dict[int, list[ColumnEdge]] = defaultdict(list)
    for key, found in routes.items():
        index, source, name, subtype, masking = key
        used = _field_edges(found)
        # `coalesce(a, b)` leaves every field where it is, which is worth saying only if there are fields.
        is_plain = used == (COPIED,) and (subtype is Subtype.IDENTITY or name not in nested)
        # A column that is computed from itself has no edge between columns, but its fields may mix.
        mixes = name in nested and source == name and identity(context.relations[index]) == identity(target)
        if is_plain or (DERIVED in used and subtype is not Subtype.IDENTITY and not mixes):
            used = ()
        text = _text(context, nodes[key])
        edges[index].append(ColumnEdge(_column(source), _column(name), subtype, masking, text, used))
    return edges


def _as_stored(value: Value, type_: str | None) -> Value:
    """The column's type names the fields of a struct that is built without names."""
    if type_ and isinstance(value.shape, Struct) and not any(part.name for part in value.shape.fields):
        named = shapes.cast(value, type_, None)
        return named if named.sources() == value.sources() else value
    return value


def _field_edges(listed: list[FieldEdge]) -> tuple[FieldEdge, ...]:
    if len(listed) == 1:
        return tuple(listed)
    routes = set(listed)
    if len(routes) > MAX_FIELD_EDGES or DERIVED in routes:
        return (DERIVED,)
    return tuple(sorted(routes - {UNUSED})) or (UNUSED,)


def _text(context: Context, node: exp.Expr | None) -> str | None:
    if node is None:
        return None
    text = context.shown(node)
    if text is None or len(text) <= _MAX_EXPRESSION:
        return text
    # Cutting it short could leave a literal unclosed, where nothing would recognise and blank it.
    context.literals.fix_all()
    return None


def _gaps(write: PlannedWrite) -> list[Gap]:
    gaps: dict[Gap, None] = {}
    elsewhere: set[Unknown] = set(write.reads.unknowns)
    for name, value, _, _ in (*write.fields, *write.generated):
        if not value.unknowns:
            continue
        for code, message in sorted(value.unknowns):
            gaps[Gap(code.value, message, write.relation, name or None)] = None
        elsewhere -= value.unknowns
    return [*gaps, *(Gap(code.value, message, write.relation) for code, message in sorted(elsewhere))]
