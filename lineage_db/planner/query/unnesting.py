"""`unnest`: a list becomes rows, and a struct becomes columns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.query import calls, constants
from lineage_db.planner.query.calls import FunctionCall
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.values import routes, shapes
from lineage_db.planner.values.flows import ColumnRun, Field, Value, open_field

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver

NAMES = frozenset(("unnest", "unlist"))
_ANY_DEPTH = 1_000


def is_unnest(node: exp.Expr, scope: Scope) -> bool:
    call = calls.read(node, scope)
    return call is not None and call.name in NAMES


def columns(resolver: Resolver, call: FunctionCall, alias: str, scope: Scope) -> list[Field]:
    """Lists are opened first, then structs, as far as the options allow."""
    positional, named = calls.split_named(call.arguments)
    options = {name: constants.value_of(node, scope) for name, node in named.items()}
    depth = options.get("max_depth") or (_ANY_DEPTH if options.get("recursive") else 1)
    value = resolver.value(positional[0], scope)
    if shapes.element_of(value) is not None:
        # The list's length decides how often the rest of the row is repeated.
        scope.reads.steer(routes.length(value), Subtype.JOIN)
    value = shapes.carry(value, Subtype.TRANSFORMATION, call.node)
    if not scope.context.is_duckdb:
        return [Field(alias, shapes.element_of(value) or routes.derived(value), ("col", "unnest"))]
    if not isinstance(depth, int):
        return [open_field(ColumnRun((routes.derived(value),)), alias)]
    if shapes.element_of(value) is None and not shapes.is_struct(value):
        value = value.shaped(None)  # A type known only by a name of the user's.
    while depth and (element := shapes.element_of(value)):
        value, depth = element, depth - 1
    if depth and value.shape is None:
        scope.reads.steer(routes.length(value), Subtype.JOIN)
        scope.context.lacked_types = True
        scope.context.assumed |= shapes.is_copied(value)
        return [open_field(ColumnRun((routes.derived(value),)), alias)]
    if depth and shapes.is_struct(value):
        fields = _open_struct(value, depth, "" if options.get("keep_parent_names") else None)
        scope.context.lacked_types |= any(field.run for field in fields)
        return fields
    return [Field(alias, value, call.node)]


def _open_struct(value: Value, depth: int, path: str | None) -> list[Field]:
    fields = []
    for position, field in enumerate(shapes.fields_of(value) or (), 1):
        name = field.name and f"{path or ''}{field.name}"
        if depth > 1 and shapes.is_struct(field.value):
            fields += _open_struct(field.value, depth - 1, path if path is None else f"{name}.")
        elif field.run:
            fields.append(field)
        elif depth > 1 and field.value.shape is None:
            fields.append(open_field(ColumnRun((routes.derived(field.value),)), name))
        else:
            fields.append(Field(name, field.value, (f"element{position}",)))
    return fields
