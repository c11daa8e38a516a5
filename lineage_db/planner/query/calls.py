"""Reads a function call, however it is written, as a name and arguments."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from sqlglot import exp

from lineage_db.planner.query.scope import Scope
from lineage_db.text.names import fold

_SYSTEM_SCHEMAS = (("main",), ("system",), ("system", "main"), ("pg_catalog",))
#: sqlglot's nodes for what DuckDB calls a function of another name.
_NAMES: dict[type[exp.Expr], str] = {
    exp.Struct: "struct_pack",
    exp.Array: "list_value",
    exp.Tuple: "row",
    exp.Explode: "unnest",
    exp.OpenJSON: "openjson",
    exp.ExplodingGenerateSeries: "generate_series",
}
#: T-SQL's methods of XML, spatial and hierarchy values. Any other call after a dot is in a schema.
_METHODS = r"value|query|exist|tostring|get(ancestor|descendant|level)|isdescendantof|st(as\w+|area|distance)"
_SYNTAX = (exp.Case, exp.If, exp.Cast, exp.Exists, exp.Columns, exp.Binary)


class FunctionCall(NamedTuple):
    """A call of a function or a macro, with its name folded."""

    node: exp.Expr
    name: str
    arguments: list[exp.Expr]
    #: ORDER BY keys within an aggregate.
    order: list[exp.Expr]
    schema: tuple[str, ...] = ()

    @property
    def is_distinct(self) -> bool:
        """Whether it is an aggregate over the distinct values of its arguments."""
        node = self.arguments[0].parent if self.arguments else None
        return isinstance(node, exp.Distinct)


def read(node: exp.Expr, scope: Scope) -> FunctionCall | None:
    """None for anything but a call. `x.f(y)` is `f(x, y)`, unless `x` is a schema."""
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func):
        call = read(node.expression, scope)
        return call and _chained(call._replace(node=node), node.this, scope)
    if isinstance(node, exp.Anonymous):
        name, given = fold(node.name), node.expressions
    elif name := _name_of(type(node)):  # type: ignore[arg-type]
        given = list(node.iter_expressions())
    else:
        return None
    call = FunctionCall(node, name, [], [])
    for argument in given:
        _add_argument(call, argument)
    return call


@cache
def _name_of(kind: type[exp.Expr]) -> str:
    """The function that a kind of node stands for. Empty if it is no call."""
    if kind in _NAMES or issubclass(kind, _SYNTAX) or not issubclass(kind, exp.Func):
        return _NAMES.get(kind, "")
    return kind.sql_name().lower()


def split_named(
    arguments: list[exp.Expr], *, equals: bool = False
) -> tuple[list[exp.Expr], dict[str, exp.Expr]]:
    """Positional and named arguments. Table functions also take `name = value`."""
    positional, named = [], {}
    for argument in arguments:
        by_equals = equals and isinstance(argument, exp.EQ) and isinstance(argument.this, exp.Column)
        if by_equals or isinstance(argument, exp.PropertyEQ | exp.Kwarg):
            named[fold(argument.this.name)] = argument.expression
        else:
            positional.append(argument)
    return positional, named


def column_parts(column: exp.Column) -> tuple[str, ...]:
    if column.args.get("table") is None:
        return (column.name,)
    return tuple([part.name for part in column.parts])


def dotted_name(node: exp.Expr) -> tuple[str, ...] | None:
    """The parts of `a.b.c`, whichever nodes hold them."""
    if isinstance(node, exp.Identifier):
        return (node.name,)
    if isinstance(node, exp.Column) and not node.is_star:
        return column_parts(node)
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        before = dotted_name(node.this)
        return before and (*before, node.name)
    return None


def _add_argument(call: FunctionCall, argument: exp.Expr | None) -> None:
    if isinstance(argument, exp.Order | exp.Limit | exp.IgnoreNulls | exp.RespectNulls):
        _add_argument(call, argument.this)
        if isinstance(argument, exp.Order):
            call.order.extend(argument.expressions)
    elif isinstance(argument, exp.Distinct):
        call.arguments.extend(argument.expressions)
    elif argument is not None:
        call.arguments.append(argument)


def _chained(call: FunctionCall, receiver: exp.Expr, scope: Scope) -> FunctionCall:
    parts = dotted_name(receiver)
    if parts is not None:
        context = scope.context
        is_schema = (
            (not context.is_duckdb and not (context.dialect == "tsql" and re.fullmatch(_METHODS, call.name)))
            or tuple(map(fold, parts)) in _SYSTEM_SCHEMAS
            or context.macros((*parts, call.name), scope.inside, table=False)
            or scope.find(parts) is None
        )
        if is_schema:
            return call._replace(schema=parts)
        receiver = exp.Column(this=exp.to_identifier(parts[0]))
        for part in parts[1:]:
            receiver = exp.Dot(this=receiver, expression=exp.to_identifier(part))
    return call._replace(arguments=[receiver, *call.arguments])
