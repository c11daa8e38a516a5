"""Asks the engine's binder for an expression's type, where the text alone does not tell it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.planner.query.scope import Scope
from lineage_db.planner.values import shapes
from lineage_db.planner.values.flows import Reads
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver

_STAND_IN = "lineage_db_input_"


def type_of(resolver: Resolver, node: exp.Expr, scope: Scope, *, exact: bool = False) -> str | None:
    """The expression is bound over empty stand-ins for its columns, so no table is touched.

    Unless `exact`, the answer is right about structs and lists only.
    """
    context = scope.context
    scope = replace(scope, reads=Reads(), aggregates=[])  # Asking for a type reads nothing.
    types: list[str | None] = []

    def closed(root: exp.Expr, bound: frozenset[str]) -> exp.Expr:
        def substitute(inner: exp.Expr) -> exp.Expr:
            if isinstance(inner, exp.Lambda):
                body = closed(inner.this, bound | {fold(name.name) for name in inner.expressions})
                return exp.Lambda(this=body, expressions=inner.expressions, colon=True)
            is_input = isinstance(inner, exp.Column) and fold(inner.parts[0].name) not in bound
            if is_input or isinstance(inner, exp.Query | exp.Columns | exp.PositionalColumn):
                types.append(shapes.type_of(resolver.value(inner, scope)))
                return exp.column(f"{_STAND_IN}{len(types)}")
            return inner

        return root.transform(substitute)

    if not context.is_duckdb:
        return None
    expression = closed(node, frozenset())
    if any(type_ is None or (exact and shapes.SCALAR in type_) for type_ in types):
        return None
    inputs = "".join(f", NULL::{type_} AS {_STAND_IN}{number}" for number, type_ in enumerate(types, 1))
    context.literals.fix(expression)
    columns = context.catalog.describe(f"SELECT {context.text(expression)} FROM (SELECT 1{inputs})")
    return columns[0].type if columns and len(columns) == 1 else None
