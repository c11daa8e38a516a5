"""The values of constant expressions: paths, patterns, positions and table names.

Every reading of a constant goes through here, so that callers know whether the plan also holds for
the same statement with other literals and parameters.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import date
from typing import Any

from sqlglot import exp

from lineage_db.planner.query import builtins, calls
from lineage_db.planner.query.scope import Scope, Variable
from lineage_db.planner.values.flows import CONSTANT
from lineage_db.text.names import fold


class _NotConstantError(Exception):
    pass


def value_of(node: exp.Expr, scope: Scope, *, bare_names: bool = False) -> Any:
    """A text, a number, a truth value or a list of them; None if the value is not known.

    With `bare_names`, a name counts as its text, as in the arguments of a table function.
    """
    try:
        closed = _closed(node, scope, bare_names)
    except _NotConstantError:
        return None
    try:
        return _fold(closed)
    except _NotConstantError:
        context = scope.context
        value = context.catalog.evaluate(context.text(closed)) if context.is_duckdb else None
        return list(value) if isinstance(value, tuple) else value


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def text_of(node: exp.Expr, scope: Scope) -> str | None:
    """An expression as SQL that means the same on any connection; None if it refers to a column."""
    try:
        return scope.context.text(_closed(node, scope, True))
    except _NotConstantError:
        return None


def _closed(root: exp.Expr, scope: Scope, bare_names: bool, bound: frozenset[str] = frozenset()) -> exp.Expr:
    """A copy with the values of parameters, variables and macros' arguments written in."""
    context = scope.context
    context.literals.fix(root)

    def substitute(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Lambda):
            inner = bound | {fold(name.name) for name in node.expressions}
            body = _closed(node.this, scope, bare_names, inner)
            return exp.Lambda(this=body, expressions=node.expressions, colon=True)
        if isinstance(node, exp.Placeholder):
            context.uses_parameters = True
            return _literal(_parameter(node.name, scope))
        if isinstance(node, exp.Column) and fold(node.parts[0].name) not in bound:
            return _name(node, scope, bare_names)
        if isinstance(node, exp.Query):
            raise _NotConstantError
        if isinstance(node, exp.Anonymous) and fold(node.name) == "getvariable" and node.expressions:
            context.names.add("getvariable")
            return _literal(context.catalog.variable(str(value_of(node.expressions[0], scope))))
        if isinstance(node, exp.Anonymous) and (macro := _macro_body(node, scope)):
            return exp.Paren(this=_closed(*macro, bare_names))
        return node

    return root.transform(substitute)


def _macro_body(call: exp.Anonymous, scope: Scope) -> tuple[exp.Expr, Scope] | None:
    context = scope.context
    if not call.name.isidentifier() or fold(call.name) in builtins.KEYWORDS:
        return None
    overloads = context.macros((fold(call.name),), scope.inside, table=False)
    if not overloads:
        return None
    context.step()
    positional, named = calls.split_named(call.expressions)
    fitting = [macro for macro in overloads if len(macro.parameters) == len(call.expressions)]
    if len(fitting) != 1:
        raise _NotConstantError
    given = {**dict(zip(map(fold, fitting[0].parameters), positional, strict=False)), **named}
    variables = {name: Variable(lambda _: CONSTANT, node, scope) for name, node in given.items()}
    return context.parser.expression(fitting[0].body), scope.with_variables(variables)


def _name(node: exp.Column, scope: Scope, bare_names: bool) -> exp.Expr:
    parts = calls.dotted_name(node) or ("*",)
    if variable := scope.variables.get(fold(parts[0])):
        if variable.node is None or variable.scope is None or len(parts) > 1:
            raise _NotConstantError
        return exp.Paren(this=_closed(variable.node, variable.scope, bare_names))
    if fold(node.name) == "current_date":
        return exp.CurrentDate()
    if not bare_names:
        raise _NotConstantError
    return exp.Literal.string(".".join(parts))


def _parameter(name: str, scope: Scope) -> Any:
    parameters = scope.context.parameters
    if isinstance(parameters, Mapping):
        return next((value for key, value in parameters.items() if fold(str(key)) == fold(name)), None)
    if parameters is not None and name.isdigit() and 0 < int(name) <= len(parameters):
        return parameters[int(name) - 1]
    return None


def _literal(value: Any) -> exp.Expr:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, list | tuple):
        return exp.Array(expressions=[_literal(item) for item in value])
    if isinstance(value, str | int | float | date):
        return exp.convert(value)
    raise _NotConstantError


def _fold(node: exp.Expr) -> Any:
    """What needs no engine: literals, lists of them, and texts joined by `||`."""
    if isinstance(node, exp.Literal):
        return node.this if node.is_string else node.to_py()
    if isinstance(node, exp.Boolean):
        return node.this
    if isinstance(node, exp.Paren):
        return _fold(node.this)
    if isinstance(node, exp.Array) or (isinstance(node, exp.Anonymous) and node.name == "list_value"):
        return [_fold(item) for item in node.expressions]
    if isinstance(node, exp.DPipe):
        left, right = _fold(node.this), _fold(node.expression)
        if isinstance(left, str) and isinstance(right, str):
            return left + right
    if isinstance(node, exp.Cast) and (node.to.text("kind") or node.to.this.name) in ("VARCHAR", "TEXT"):
        text = _fold(node.this)
        if isinstance(text, str):
            return text
    raise _NotConstantError
