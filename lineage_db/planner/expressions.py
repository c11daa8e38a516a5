"""A scalar expression -> the base columns that its value refers to."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.flows import CONSTANT, Value, union, unknown
from lineage_db.planner.scope import Scope

if TYPE_CHECKING:
    from lineage_db.planner.queries import Resolver

_HASHES = (exp.MD5, exp.MD5Digest, exp.SHA, exp.SHA2)
_NOT_VALUES = (exp.Literal, exp.Null, exp.Boolean, exp.DataType, exp.Var, exp.Identifier, exp.Placeholder)
_UNSUPPORTED = (exp.Columns, exp.PositionalColumn, exp.Comprehension, exp.Star, exp.Lambda)


def evaluate(resolver: Resolver, node: exp.Expression, scope: Scope) -> Value:
    if isinstance(node, _NOT_VALUES):
        return CONSTANT
    if isinstance(node, _UNSUPPORTED) or (isinstance(node, exp.Column) and node.is_star):
        return unknown("UNSUPPORTED_SYNTAX", f"{node.key} is not traced")
    if isinstance(node, exp.Column):
        return scope.column(tuple(part.name for part in node.parts))
    if isinstance(node, exp.Alias | exp.Paren | exp.Ordered | exp.Where):
        return evaluate(resolver, node.this, scope)
    if isinstance(node, exp.Query):
        rows = resolver.query(node, scope)
        scope.reads.add(rows.reads)
        return union([*(value for _, value in rows.fields), rows.rest or CONSTANT])
    return _operation(resolver, node, scope).computed_by(node)


def _operation(resolver: Resolver, node: exp.Expression, scope: Scope) -> Value:
    def of(*nodes: exp.Expression | None) -> Value:
        return union(evaluate(resolver, child, scope) for child in nodes if child is not None)

    if isinstance(node, exp.Exists):
        scope.reads.add(resolver.query(node.this, scope).reads)
        return CONSTANT
    if isinstance(node, exp.Case):
        branches = node.args["ifs"]
        conditions = of(node.this, *(branch.this for branch in branches))
        results = of(*(branch.args["true"] for branch in branches), node.args.get("default"))
        return union([conditions.through(Subtype.CONDITIONAL), results.through(Subtype.TRANSFORMATION)])
    if isinstance(node, exp.Window):
        if node.args.get("alias"):
            return unknown("UNSUPPORTED_SYNTAX", "a named window is not traced")
        frame = of(*(child for child in node.iter_expressions() if child is not node.this))
        return union([of(node.this), frame.through(Subtype.WINDOW)])
    if isinstance(node, exp.Count) and (node.this is None or isinstance(node.this, exp.Star)):
        return scope.origin().through(Subtype.AGGREGATION, masking=True)
    if isinstance(node, exp.Anonymous) and resolver.context.macros(node.name):
        return unknown("UNSUPPORTED_SYNTAX", f"macro {node.name} is not traced")
    aggregates = isinstance(node, exp.AggFunc) or (
        isinstance(node, exp.Anonymous) and resolver.context.catalog.is_aggregate(node.name)
    )
    subtype = Subtype.AGGREGATION if aggregates else Subtype.TRANSFORMATION
    return of(*node.iter_expressions()).through(subtype, isinstance(node, (exp.Count, *_HASHES)))
