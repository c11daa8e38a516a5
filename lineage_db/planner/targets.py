"""Resolved values -> the public model."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace

from sqlglot import exp

from lineage_db.model import Column, ColumnEdge, Gap, Relation, Source, SteeringColumn, Subtype, Target
from lineage_db.planner import logic
from lineage_db.planner.context import Context, identity
from lineage_db.planner.flows import Field, Reads, Unknown

_MAX_EXPRESSION = 2_000


@dataclass(slots=True)
class Write:
    """What a statement puts into one relation. A column may be assigned more than once."""

    relation: Relation
    reads: Reads
    #: A field without a name stands for columns whose names are not known.
    fields: list[Field] = field(default_factory=list)
    replaces: bool = False
    #: Columns computed from others of the same build.
    generated: list[Field] = field(default_factory=list)
    #: False for the result of a query, whose logic no one keeps.
    has_logic: bool = True


def to_target(context: Context, write: Write) -> tuple[Target, list[Gap]]:
    edges = _edges(context, write.fields)
    counted = _counted(write.fields)
    givers = _givers(write)
    steering: dict[int, list[SteeringColumn]] = defaultdict(list)
    for index, column, subtype in sorted(write.reads.steering):
        steering[index].append(SteeringColumn(Column(column), subtype))

    sources = []
    own_edges = [edge for found in _edges(context, write.generated).values() for edge in found]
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
    written = tuple(map(Column, dict.fromkeys(f.name for f in (*write.fields, *write.generated) if f.name)))
    target, gaps = Target(write.relation, tuple(sources), within, written, write.replaces), _gaps(write)
    if write.has_logic and (sources or own_edges or own_counted or gaps):
        target = replace(
            target,
            logic=logic.of_columns(context, (*write.fields, *write.generated)),
            conditions=logic.of_clauses(context, write.reads.clauses.values()),
        )
    return target, gaps


def _counted(fields: list[Field]) -> dict[int, dict[Column, None]]:
    """By relation, the columns that count its rows."""
    counted: dict[int, dict[Column, None]] = defaultdict(dict)
    for name, value, *_ in fields:
        for flow in value.flows:
            if flow.counted and name:
                counted[flow.relation][Column(name)] = None
    return counted


def _givers(write: Write) -> set[int]:
    """The relations whose values, or number of rows, reach the target."""
    flows = [flow for _, value, *_ in write.fields for flow in value.flows]
    valued = {flow.relation for flow in flows if flow.column is not None}
    counted = {flow.relation for flow in flows}
    if not valued:
        return counted
    # `count(*)` counts a join's rows. A side of it that gives no value only decides which rows there are.
    joined = {index for index, _, subtype in write.reads.steering if subtype is Subtype.JOIN}
    return valued | (counted - joined)


def _edges(context: Context, fields: list[Field]) -> dict[int, dict[ColumnEdge, None]]:
    """By source relation, in a fixed order and without repeats."""
    edges: dict[int, dict[ColumnEdge, None]] = defaultdict(dict)
    for name, value, *_ in fields:
        flows = [flow for flow in value.flows if flow.column is not None] if name else []
        for flow in sorted(flows):
            text = _text(context, value.flows[flow])
            edge = ColumnEdge(Column(flow.column or ""), Column(name), flow.subtype, flow.masking, text)
            edges[flow.relation][edge] = None
    return edges


def _text(context: Context, node: exp.Expr | None) -> str | None:
    if node is None:
        return None
    text = context.shown(node)
    if text is None or len(text) <= _MAX_EXPRESSION:
        return text
    # Cutting it short could leave a literal unclosed, where nothing would recognise and blank it.
    context.literals.fix_all()
    return None


def _gaps(write: Write) -> list[Gap]:
    gaps: dict[Gap, None] = {}
    elsewhere: set[Unknown] = set(write.reads.unknowns)
    for name, value, *_ in (*write.fields, *write.generated):
        for code, message in sorted(value.unknowns):
            gaps[Gap(code.value, message, write.relation, name or None)] = None
        elsewhere -= value.unknowns
    return [*gaps, *(Gap(code.value, message, write.relation) for code, message in sorted(elsewhere))]
