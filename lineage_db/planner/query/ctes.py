"""WITH clauses. A CTE is resolved when first read, and once: an unused one is no source."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.query import set_operations
from lineage_db.planner.query.scope import Binding, Scope, Variable
from lineage_db.planner.values import routes, shapes
from lineage_db.planner.values.alignment import renamed
from lineage_db.planner.values.flows import Field, Rows
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver

#: Dialects in which a CTE may read itself without the word RECURSIVE.
_ALWAYS_RECURSIVE = ("oracle", "snowflake", "sqlite", "tsql")


def declare(resolver: Resolver, node: exp.Expr, scope: Scope) -> Scope:
    """The scope with a node's CTEs, each of which sees those before it."""
    clause = node.args.get("with_")
    for cte in clause.expressions if clause else ():
        if cte.args.get("scalar"):  # ClickHouse's `WITH expression AS name`
            scope = scope.with_variables({**scope.variables, fold(cte.alias): _named(resolver, cte, scope)})
            continue
        recursive = bool(node.args["with_"].recursive) or resolver.context.dialect in _ALWAYS_RECURSIVE
        read = _reader(resolver, cte, scope, recursive)
        if isinstance(cte.this, exp.Insert | exp.Update | exp.Delete | exp.Merge | exp.Copy):
            read()  # It writes whether or not anything reads it.
        scope = replace(scope, ctes={**scope.ctes, fold(cte.alias): read})
    return scope


def _named(resolver: Resolver, cte: exp.CTE, scope: Scope) -> Variable:
    return Variable(lambda used_in: resolver.result(cte.this, used_in.with_variables(scope.variables)))


def _reader(resolver: Resolver, cte: exp.CTE, scope: Scope, recursive: bool) -> Callable[[], Rows]:
    resolved: list[Rows] = []

    def read() -> Rows:
        if not resolved:
            body = cte.this.unnest() if isinstance(cte.this, exp.Subquery) else cte.this
            if recursive and isinstance(body, exp.Union):
                resolved.append(_fixpoint(resolver, cte, body, scope))
            else:
                resolved.append(renamed(resolver.query(cte.this, scope), cte.alias_column_names))
        return resolved[0]

    return read


def _fixpoint(resolver: Resolver, cte: exp.CTE, body: exp.Union, scope: Scope) -> Rows:
    """Feed a recursive CTE its own result until no column gains a source."""
    context, names = resolver.context, cte.alias_column_names
    # DuckDB lets only the last branch read the CTE. Other dialects let all but the first.
    unions = [body]
    while not context.is_duckdb and isinstance(unions[0].this, exp.Union):
        unions.insert(0, unions[0].this)
    anchor = resolver.query(unions[0].this, declare(resolver, body, scope))
    rows = renamed(anchor, names)
    endless: set[int] = set()
    while True:
        was_read: list[bool] = []

        def so_far(known: Rows = rows, was_read: list[bool] = was_read) -> Rows:
            was_read.append(True)
            return known

        step = declare(resolver, body, replace(scope, ctes={**scope.ctes, fold(cte.alias): so_far})).child()
        grown = anchor
        for union in unions:
            grown = set_operations.apply(
                context, union, grown, resolver.query(union.expression, step), step.reads
            )
        grown = _by_key(resolver, cte, renamed(resolver.sorted(body, grown, step), names), scope)
        if not was_read:
            return grown
        grown = _as_wholes(grown, endless)
        if not _changed(rows, grown, with_routes=False):
            # Paths may grow with every round, as in `doc -> 'child'`. Such a column counts as a whole.
            growing = _changed(rows, grown, with_routes=True)
            if not growing:
                return grown
            endless |= growing
            grown = _as_wholes(grown, endless)
        rows = grown


def _by_key(resolver: Resolver, cte: exp.CTE, rows: Rows, outer: Scope) -> Rows:
    """USING KEY: rows are grouped by its plain columns, and its aggregates make the others."""
    keys = cte.args.get("key_expressions")
    if not keys:
        return rows
    scope = outer.child()
    scope.add(Binding((cte.alias,), rows))
    computed = {}
    for key in keys:
        if isinstance(key, exp.Column | exp.Identifier):
            scope.reads.steer(scope.column((key.name,)).value, Subtype.GROUP_BY)
        else:
            computed[fold(key.alias or (key.find(exp.Column) or key).name)] = resolver.result(key, scope)
    fields = [Field(f.name, computed[fold(f.name)]) if fold(f.name) in computed else f for f in rows.fields]
    return Rows(fields, scope.reads, rows.origin)


def _changed(before: Rows, after: Rows, *, with_routes: bool) -> set[int]:
    """The positions of the columns whose inputs differ."""
    old, new = (
        [shapes.fingerprint(field.value, with_routes=with_routes) for field in rows.fields]
        for rows in (before, after)
    )
    return {position for position, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]}


def _as_wholes(rows: Rows, positions: set[int]) -> Rows:
    fields = [
        field._replace(value=routes.whole(field.value), run=field.run and field.run.mapped(routes.whole))
        if position in positions
        else field
        for position, field in enumerate(rows.fields)
    ]
    return rows.with_fields(fields)
