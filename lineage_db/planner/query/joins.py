"""A FROM clause -> the bindings of a scope."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.gaps import GapCode
from lineage_db.planner.query import pivots, sources
from lineage_db.planner.query.scope import Binding, Key, Scope
from lineage_db.planner.values import shapes
from lineage_db.planner.values.alignment import renamed
from lineage_db.planner.values.flows import Field, Reads, Rows, Unknown, Value, union
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver

#: Joins that give the columns of one side only.
_KEEP_LEFT = ("SEMI", "ANTI", "MARK")
_KEEP_RIGHT = ("RIGHT_SEMI", "RIGHT_ANTI")


def add_from(resolver: Resolver, item: exp.Expr, joins: list[exp.Join], scope: Scope) -> None:
    start = len(scope.bindings)
    _add_item(resolver, item, scope)
    for join in (*(item.args.get("joins") or ()), *joins):
        middle = len(scope.bindings)
        if join.kind == "ARRAY":
            _array_join(resolver, join, scope)
            continue
        add_from(resolver, join.this, [], scope)
        if not any(value for name, value in join.args.items() if name != "this"):
            start = middle  # A comma binds more loosely than JOIN.
            _pivot(resolver, join, start, scope)
            continue
        compared = _join(resolver, join, scope.bindings[start:middle], scope.bindings[middle:], scope)
        if join.kind in _KEEP_LEFT:
            del scope.bindings[middle:]
        elif join.kind in _KEEP_RIGHT:
            del scope.bindings[start:middle]
        if join.kind == "MARK":
            # Like IN, the marker is computed from the keys of both sides.
            marker = compared.through(Subtype.TRANSFORMATION, join.args.get("on")).shaped(shapes.SCALAR)
            scope.add(Binding(("",), Rows([Field("__mark_join_marker", marker)], Reads())))
        _pivot(resolver, join, start, scope)


def join_using(names: list[str], left: list[Binding], right: list[Binding], side: str, scope: Scope) -> Value:
    """Make each key one column: the left side's, or the right's, or either's, as the join keeps rows.

    Returns all that is compared.
    """
    compared: list[Value] = []
    for name in map(fold, names):
        sides = [Scope(scope.context, bindings=bindings) for bindings in (left, right)]
        ours, theirs = (one.column((name,)).value for one in sides)
        compared += (ours.called(name), theirs.called(name))
        key = Key(shapes.either([ours, theirs]) if side == "FULL" else theirs if side == "RIGHT" else ours)
        for bindings in (left, right):
            holders = [b for b in bindings if name in b.keys or b.column(name, scope.context)]
            for binding in holders or [b for b in bindings if b.runs(name)]:
                binding.keys[name] = key
    keys = union(compared)
    scope.reads.steer(keys, Subtype.JOIN)
    return keys


def _join(
    resolver: Resolver, join: exp.Join, left: list[Binding], right: list[Binding], scope: Scope
) -> Value:
    """Returns all that the join compares."""
    names = [key.name for key in join.args.get("using") or ()]
    if join.method == "NATURAL":
        names = _shared_names(left, right, scope)
    before = [(binding, dict(binding.keys)) for binding in (*left, *right)]
    compared = [join_using(names, left, right, join.side, scope)]
    if join.kind in _KEEP_LEFT + _KEEP_RIGHT:
        for binding, own_keys in before:
            binding.keys = own_keys
    # The condition sees the two sides first, and the rest of the FROM clause only laterally.
    sides = (
        replace(scope, parent=scope, bindings=left + right)
        if len(left + right) < len(scope.bindings)
        else scope
    )
    text: list[exp.Expr | str] = [_heading(join) + f" USING ({', '.join(names)})" * bool(names)]
    for name, keyword in (("on", " ON "), ("match_condition", " BY ")):
        if condition := join.args.get(name):
            compared.append(resolver.steer(condition, sides, Subtype.JOIN))
            text += (keyword, condition)
    keys = union(compared)
    if join.kind != "CROSS" or join.method:  # The same as a comma, which says no more than the sources do.
        scope.reads.note(Subtype.JOIN, join, *text, uses=keys)
    return keys


def _array_join(resolver: Resolver, join: exp.Join, scope: Scope) -> None:
    """ClickHouse's ARRAY JOIN, in which an alias stands for each element of a list."""
    for item in (join.this, *join.expressions):
        items = resolver.steer(item.unalias(), scope, Subtype.JOIN)
        if item.alias:
            element = items.through(Subtype.TRANSFORMATION, item.unalias())
            scope.add(Binding(("",), Rows([Field(item.alias, element)], Reads())))


def _heading(join: exp.Join) -> str:
    """As in `LEFT JOIN orders`. A path is left out, since it may hold a date or a secret."""
    kind = "" if join.kind in ("INNER", "OUTER") else join.kind
    item = join.this
    name = item.alias or (item.name if isinstance(item, exp.Table) and sources.table_parts(item) else "")
    return " ".join(filter(None, (join.method, join.side, kind, "JOIN", name if name.isidentifier() else "")))


def _shared_names(left: list[Binding], right: list[Binding], scope: Scope) -> list[str]:
    if any(field.run for binding in (*left, *right) for field in binding.fields):
        scope.reads.unknowns.add(
            Unknown(GapCode.UNKNOWN_COLUMNS, "the keys of a NATURAL join are not all known")
        )
    ours, theirs = (
        [fold(scope.context.label(field)) for binding in side for field in binding.fields if not field.run]
        for side in (left, right)
    )
    return [name for name in dict.fromkeys(ours) if name in theirs]


def _add_item(resolver: Resolver, item: exp.Expr, scope: Scope) -> None:
    start = len(scope.bindings)
    if isinstance(item, exp.Subquery) and not item.alias and _is_bracketed_join(item.this):
        add_from(resolver, item.this, [], scope)
    else:
        parts, rows = sources.rows_of(resolver, item, scope)
        scope.add(Binding((item.alias,) if item.alias else parts, renamed(rows, item.alias_column_names)))
    note_sample(item, scope)
    _pivot(resolver, item, start, scope)


def note_sample(node: exp.Expr, scope: Scope) -> None:
    """The sample of a query or of a FROM item is a filter that reads no column."""
    if sample := node.args.get("sample"):
        percent = sample.args.get("percent")
        method = (sample.text("method") or ("SYSTEM" if percent else "RESERVOIR")).upper()
        size = percent or sample.args.get("size") or "..."
        scope.reads.note(
            Subtype.FILTER, sample, f"SAMPLE {method} (", size, " PERCENT)" if percent else " ROWS)"
        )


def _is_bracketed_join(node: exp.Expr) -> bool:
    if isinstance(node, exp.Subquery):
        return bool(node.alias or node.args.get("joins")) or _is_bracketed_join(node.this)
    return isinstance(node, exp.Table) or (not isinstance(node, exp.Query) and bool(node.args.get("joins")))


def _pivot(resolver: Resolver, node: exp.Expr, start: int, scope: Scope) -> None:
    """Put the result of PIVOT or UNPIVOT in the place of the bindings from `start` on."""
    for pivot in node.args.get("pivots") or ():
        source = scope.child()
        source.reads, source.bindings = scope.reads, scope.bindings[start:]
        del scope.bindings[start:]
        rows = renamed(pivots.apply(resolver, pivot, source), pivot.alias_column_names)
        scope.add(Binding((pivot.alias,), rows))
