"""Sees through macros: the body is resolved where it is called, with the arguments as variables."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from lineage_db.catalog import Macro
from lineage_db.planner.context import Context
from lineage_db.planner.gaps import GapCode
from lineage_db.planner.parsing import unparsed
from lineage_db.planner.query import binder, builtins, calls, projections
from lineage_db.planner.query.calls import FunctionCall
from lineage_db.planner.query.scope import Binding, Scope, Variable
from lineage_db.planner.values.flows import CONSTANT, Rows, Value
from lineage_db.text.names import fold
from lineage_db.text.redact import secrets_in, takes_secret

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver

#: A parameter left to its default, which DuckDB requires to be a constant.
_DEFAULT = Variable.fixed(CONSTANT)


class Body(NamedTuple):
    """A macro's body, and the scope in which its parameters have their arguments."""

    node: exp.Expr
    scope: Scope


def open_scalar(resolver: Resolver, call: FunctionCall, scope: Scope) -> Body | None:
    """None if the call is not to a user's macro."""
    if call.name in builtins.KEYWORDS or isinstance(
        call.node, exp.Tuple | exp.Struct | exp.Array | exp.Extract
    ):
        return None
    overloads = scope.context.macros((*call.schema, call.name), scope.inside, table=False)
    return _open(resolver, call, overloads, scope) if overloads else None


def table_rows(resolver: Resolver, call: FunctionCall, scope: Scope) -> Rows | None:
    """None if the call is not to a table macro."""
    overloads = scope.context.macros((*call.schema, call.name), scope.inside, table=True)
    if not overloads:
        return None
    body = _open(resolver, call, overloads, scope)
    return resolver.query(body.node, body.scope)


def _open(resolver: Resolver, call: FunctionCall, overloads: tuple[Macro, ...], scope: Scope) -> Body:
    context = scope.context
    context.step()
    is_table = overloads[0].returns_table
    given, named = calls.split_named(call.arguments, equals=False)
    positional = [variable for node in given for variable in _variables(resolver, node, scope, is_table)]
    macro = _choose(resolver, overloads, positional, set(named), scope)
    if macro is None:
        return Body(unparsed(GapCode.OPAQUE_FUNCTION, f"which {call.name} is called is not known"), scope)
    variables = dict.fromkeys(map(fold, macro.parameters), _DEFAULT)
    variables.update(zip(map(fold, macro.parameters), positional, strict=False))
    variables.update((name, _variables(resolver, node, scope, is_table)[0]) for name, node in named.items())
    for name, variable in variables.items():
        given_as = [node for node in _as_written(variable) if node.find(exp.Literal)]
        if given_as and takes_secret(name, macro.body):
            _note_secrets(context, given_as)
    body = context.parser.query(macro.body) if is_table else context.parser.expression(macro.body)
    return Body(body, scope.with_variables(variables))


def _as_written(variable: Variable) -> list[exp.Expr]:
    """An argument, and the arguments of outer macros that it passes on."""
    found: dict[int, exp.Expr] = {}
    waiting = [variable]
    for _, node, scope in waiting:
        if node is not None and scope is not None and id(node) not in found:
            found[id(node)] = node
            names = (fold(column.name) for column in node.find_all(exp.Column)) if scope.variables else ()
            waiting += (scope.variables[name] for name in names if name in scope.variables)
    return list(found.values())


def _note_secrets(context: Context, arguments: list[exp.Expr]) -> None:
    for node in arguments:
        context.literals.fix(node)  # also a harmless one, such as '': the next in its place may be a secret
        context.secrets |= secrets_in(context.text(node), name="secret")


def _variables(resolver: Resolver, node: exp.Expr, caller: Scope, is_table: bool) -> list[Variable]:
    """An argument is resolved only if the body uses it."""
    if isinstance(node, exp.Columns) and node.args.get("unpack"):
        return [Variable.fixed(field.value) for field in projections.unpacked(resolver, node, caller)]
    known: list[tuple[list[Binding], Value]] = []

    def at_the_call(scope: Scope) -> Value:
        # The caller's own tables come first. Any other name is looked up where the body uses it.
        value = next((value for bindings, value in known if bindings is scope.bindings), None)
        if value is None:
            in_subquery = scope.bindings is not caller.bindings
            value = resolver.value(
                node,
                replace(caller, parent=scope, aliases={}, preferred=frozenset()) if in_subquery else caller,
            )
            known.append((scope.bindings, value))
        return value

    def where_used(scope: Scope) -> Value:
        # A table macro's argument is pasted in, so it can name a column of the body's tables.
        return resolver.result(node, replace(scope, variables=caller.variables))

    return [Variable(where_used if is_table else at_the_call, node, caller)]


def _choose(
    resolver: Resolver,
    overloads: tuple[Macro, ...],
    positional: list[Variable],
    named: set[str],
    scope: Scope,
) -> Macro | None:
    """The overload that takes these arguments. None if only types that are not known could tell."""
    count = len(positional) + len(named)
    possible = [
        macro
        for macro in overloads
        if len(macro.parameters) >= count and named <= set(map(fold, macro.parameters[len(positional) :]))
    ]
    if len(possible) > 1:
        possible = [macro for macro in possible if len(macro.parameters) == count] or possible
    if len(possible) > 1:
        types = [v.node and binder.type_of(resolver, v.node, scope, exact=True) for v in positional]
        exact = [
            macro
            for macro in possible
            if any(macro.types)
            and all(want in (None, has) for want, has in zip(macro.types, types, strict=False))
        ]
        possible = exact or possible
    return possible[0] if len({(macro.parameters, macro.body) for macro in possible}) == 1 else None
