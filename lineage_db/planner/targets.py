"""Resolved values -> the public model."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field

from sqlglot import exp

from lineage_db.model import Column, ColumnEdge, Gap, Relation, Source, SteeringColumn, Subtype, Target
from lineage_db.planner.context import Context, identity
from lineage_db.planner.flows import Field, Reads, Unknown

_MAX_EXPRESSION = 2_000
#: `FROM 'https://...'` is written back as a quoted name, in which no one looks for credentials.
_URL_AS_NAME = re.compile(r'"\w+://')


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


def to_target(context: Context, write: Write) -> tuple[Target, list[Gap]]:
    texts: dict[int, str | None] = {}
    edges = _edges(context, write, write.fields, texts)
    givers = _givers(write)
    steering: dict[int, list[SteeringColumn]] = defaultdict(list)
    for index, column, subtype in sorted(write.reads.steering):
        steering[index].append(SteeringColumn(Column(column), subtype))

    sources = []
    own_edges = [edge for found in _edges(context, write, write.generated, texts).values() for edge in found]
    own_steering: list[SteeringColumn] = []
    for index in sorted(write.reads.relations):
        relation = context.relations[index]
        if identity(relation) == identity(write.relation) and not write.replaces:
            own_edges += edges[index]
            own_steering = steering[index]
            continue
        gives = index in givers or not (steering[index] or index in write.reads.probed)
        sources.append(Source(relation, tuple(edges[index]), tuple(steering[index]), indirect=not gives))
    within = None
    if own_edges or own_steering:
        within = Source(write.relation, tuple(own_edges), tuple(own_steering), indirect=not own_edges)
    written = tuple(map(Column, dict.fromkeys(f.name for f in (*write.fields, *write.generated) if f.name)))
    return Target(write.relation, tuple(sources), within, written, write.replaces), _gaps(write)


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


def _edges(
    context: Context, write: Write, fields: list[Field], texts: dict[int, str | None]
) -> dict[int, dict[ColumnEdge, None]]:
    """By source relation, in a fixed order and without repeats."""
    edges: dict[int, dict[ColumnEdge, None]] = defaultdict(dict)
    for name, value, *_ in fields:
        flows = [flow for flow in value.flows if flow.column is not None] if name else []
        for flow in sorted(flows):
            node = value.flows[flow]
            if id(node) not in texts:
                texts[id(node)] = _text(context, node)
            edge = ColumnEdge(
                Column(flow.column or ""), Column(name), flow.subtype, flow.masking, texts[id(node)]
            )
            edges[flow.relation][edge] = None
    return edges


def _text(context: Context, node: exp.Expr | None) -> str | None:
    if node is None:
        return None
    try:
        text = context.text(node, copy=False)
    except (RecursionError, ValueError):  # Too deep to write out, or of a form that sqlglot cannot write.
        return None
    # Cutting it short could leave a literal unclosed, where nothing would recognise and blank it.
    return text if len(text) <= _MAX_EXPRESSION and not _URL_AS_NAME.search(text) else None


def _gaps(write: Write) -> list[Gap]:
    gaps: dict[Gap, None] = {}
    elsewhere: set[Unknown] = set(write.reads.unknowns)
    for name, value, *_ in (*write.fields, *write.generated):
        for code, message in sorted(value.unknowns):
            gaps[Gap(code.value, message, write.relation, name or None)] = None
        elsewhere -= value.unknowns
    return [*gaps, *(Gap(code.value, message, write.relation) for code, message in sorted(elsewhere))]
