"""Resolved values -> the public model."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from lineage_db.model import Column, ColumnEdge, Gap, Relation, Source, SteeringColumn, Target
from lineage_db.planner.context import Context, identity
from lineage_db.planner.flows import Field, Reads


@dataclass(slots=True)
class Write:
    """What a statement puts into one relation. A column may be assigned more than once."""

    relation: Relation
    reads: Reads
    fields: list[Field] = field(default_factory=list)
    replaces: bool = False


def to_target(context: Context, write: Write) -> tuple[Target, list[Gap]]:
    edges: dict[int, dict[ColumnEdge, None]] = defaultdict(dict)
    counted: set[int] = set()
    gaps: list[Gap] = []
    unknowns = set(write.reads.unknowns)
    for name, value in write.fields:
        expression = value.expression.sql(context.dialect) if value.expression else None
        for flow in sorted(value.flows, key=lambda flow: (flow.column or "", flow.subtype, flow.masking)):
            if flow.column is None:
                counted.add(flow.relation)
            else:
                edge = ColumnEdge(Column(flow.column), Column(name), flow.subtype, flow.masking, expression)
                edges[flow.relation][edge] = None
        gaps += [Gap(code, message, write.relation, name) for code, message in sorted(value.unknowns)]
        unknowns -= value.unknowns
    gaps += [Gap(code, message, write.relation) for code, message in sorted(unknowns)]

    steering: dict[int, list[SteeringColumn]] = defaultdict(list)
    for index, column, subtype in sorted(write.reads.steering):
        steering[index].append(SteeringColumn(Column(column), subtype))

    sources, within = [], None
    for index in sorted(write.reads.relations):
        relation = context.relations[index]
        gives = bool(edges[index]) or index in counted or (relation.columns is None and not steering[index])
        source = Source(relation, tuple(edges[index]), tuple(steering[index]), indirect=not gives)
        if identity(relation) == identity(write.relation) and not write.replaces:
            within = source
        else:
            sources.append(source)
    written = tuple(Column(name) for name in dict.fromkeys(name for name, _ in write.fields))
    return Target(write.relation, tuple(sources), within, written, write.replaces), gaps
