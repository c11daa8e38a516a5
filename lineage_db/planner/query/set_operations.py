"""UNION, INTERSECT and EXCEPT, by position and by name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.context import Context
from lineage_db.planner.gaps import GapCode
from lineage_db.planner.query import projections, stars
from lineage_db.planner.query.scope import Binding, Scope
from lineage_db.planner.values import shapes
from lineage_db.planner.values.alignment import fit
from lineage_db.planner.values.flows import ColumnRun, Field, Reads, Rows, Value, open_field, union, unknown
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver


def combine(resolver: Resolver, node: exp.SetOperation, scope: Scope) -> Rows:
    """A chain of set operations, without recursion: generated SQL has hundreds of branches."""
    chain = [node]
    while isinstance(left := chain[-1].this, exp.SetOperation) and not _has_clauses(left):
        chain.append(left)
    terms = [resolver.query(left, scope)]
    operators: list[exp.SetOperation] = []
    for operation in reversed(chain):
        rows = resolver.query(operation.expression, scope)
        # sqlglot reads from left to right, but INTERSECT binds more tightly.
        if isinstance(operation, exp.Intersect):
            terms[-1] = apply(resolver.context, operation, terms[-1], rows, scope.reads)
        else:
            terms.append(rows)
            operators.append(operation)
    _note_repeats(node, terms, operators, scope.reads)
    result = terms[0]
    for operation, rows in zip(operators, terms[1:], strict=True):
        result = apply(resolver.context, operation, result, rows, scope.reads)
    return result


def _note_repeats(node: exp.Expr, terms: list[Rows], operators: list[exp.SetOperation], reads: Reads) -> None:
    """A branch of UNION ALL that reads no new relation may add no edge and no expression, so count those."""
    seen, repeats = set(terms[0].reads.relations), 0
    for operation, term in zip(operators, terms[1:], strict=True):
        relations = term.reads.relations
        repeats += bool(_keeps_all(operation) and relations and relations <= seen)
        seen |= relations
    if repeats and _keeps_all(node):
        clauses = {key: clause for term in terms for key, clause in term.reads.clauses.items()}
        nested = sum(_keeps_all(clause.node) for clause in clauses.values())
        reads.note(Subtype.FILTER, node, f"UNION ALL x{1 + repeats + nested}")


def _keeps_all(node: exp.Expr) -> bool:
    return isinstance(node, exp.Union) and not node.args.get("distinct")


def sort_key(resolver: Resolver, key: exp.Expr, node: exp.Expr, rows: Rows, scope: Scope) -> Iterator[Value]:
    """A key of the ORDER BY after a set operation: an output column, or an item of any branch."""
    found = projections.output_key(key, rows.fields, scope, by_name=True)
    if not found:
        scope.context.literals.fix(node)  # The key is compared with the branches' items.
    if not found and (place := _place_of(key, node)):
        position, name = place
        named = [field for field in rows.fields if name and fold(field.name) == name]
        found = named[:1] if position is None else rows.fields[position : position + 1]
    if not found:
        outputs = scope.child()
        outputs.reads = scope.reads
        outputs.add(Binding(("",), rows))
        found = projections.expand(resolver, key, outputs)
    return (field.value for field in found)


def _place_of(key: exp.Expr, node: exp.Expr) -> tuple[int | None, str] | None:
    """The output column that a branch's item becomes: its position, unless names decide, and its name."""
    if isinstance(node, exp.Subquery):
        return _place_of(key, node.this)
    if isinstance(node, exp.SetOperation):
        place = _place_of(key, node.this) or _place_of(key, node.expression)
        if place is None or place[0] is None or node.args.get("by_name"):
            return place and (None, place[1])
        return place[0], "".join(fold(item.output_name) for item in node.selects[place[0] :][:1])
    for position, item in enumerate(node.expressions):
        if stars.is_star(item):
            return None
        if item.unalias() == key or (
            isinstance(key, exp.Column) and fold(item.output_name) == fold(key.name)
        ):
            return position, fold(item.output_name)
    return None


def _has_clauses(node: exp.Expr) -> bool:
    return any(node.args.get(name) for name in ("with_", "order", "limit", "offset"))


def apply(context: Context, node: exp.SetOperation, left: Rows, right: Rows, reads: Reads) -> Rows:
    """One set operation on resolved sides. All that they read is added to `reads`."""
    for side in (left, right):
        if side.reads is not reads:
            reads.add(side.reads)
    if isinstance(node, exp.Except):
        reads.steer(right.everything(), Subtype.FILTER)
        reads.steer(right.origin, Subtype.FILTER)
        result = Rows(left.fields, reads, left.origin)
    else:
        by_name = node.args.get("by_name")
        fields = _by_name(context, left.fields, right.fields) if by_name else _by_position(left, right)
        result = Rows(fields, reads, union([left.origin, right.origin]))
    if node.args.get("distinct") or not isinstance(node, exp.Union):
        reads.steer(result.everything(), Subtype.GROUP_BY)
        operator = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
        if isinstance(node, exp.Union):
            reads.note(Subtype.GROUP_BY, node, operator)
        else:
            compared = [field.value.called(f"#{at}") for at, field in enumerate(right.fields, 1)]
            reads.note(Subtype.FILTER, node, operator, uses=union(compared))
    return result


def _by_position(left: Rows, right: Rows) -> list[Field]:
    ours, theirs = left.fields, right.fields
    closed = [len(fields) for fields in (ours, theirs) if not any(field.run for field in fields)]
    if closed:
        fitted = fit(ours, closed[0]), fit(theirs, closed[0])
        if fitted[0] is not None and fitted[1] is not None:
            names = ours if len(ours) == closed[0] else fitted[0]
            return [_merge(*three) for three in zip(names, fitted[0], fitted[1], strict=True)]
        doubt = unknown(GapCode.COLUMN_MISMATCH, "the branches of a set operation differ in width")
    elif [bool(field.run) for field in ours] == [bool(field.run) for field in theirs]:
        return [
            open_field(ColumnRun((union([a.run.any_column(), b.run.any_column()]),)), a.name)
            if a.run and b.run
            else _merge(a, a, b)
            for a, b in zip(ours, theirs, strict=True)
        ]
    else:
        doubt = unknown(GapCode.UNKNOWN_COLUMNS, "the width of a set operation is not known")
    doubt = Value(union([left.origin, right.origin]).flows, doubt.unknowns)
    return [open_field(ColumnRun((doubt,), any_name=True))]


def _merge(named: Field, ours: Field, theirs: Field) -> Field:
    value = shapes.either([ours.value, theirs.value])
    return Field("", value, (named.name,)) if named.run else Field(named.name, value, named.hint)


def _by_name(context: Context, left: list[Field], right: list[Field]) -> list[Field]:
    runs = [field.run for field in (*left, *right) if field.run]
    merged: dict[str, Field] = {}
    for field in (*left, *right):
        if field.run and not field.name:
            continue
        field = field._replace(run=None)
        first = merged.setdefault(fold(context.label(field)), field)
        if first is not field:
            merged[fold(context.label(field))] = _merge(first, first, field)
    if all(field.name for field in (*left, *right) if field.run):
        return list(merged.values())
    # Neither the order of the columns is known, nor which side has which.
    doubt = unknown(GapCode.UNKNOWN_COLUMNS, "a branch of UNION BY NAME has columns that are not known")
    anything = union([doubt, Value(unknowns=union(field.value for field in (*left, *right)).unknowns)])

    def by_name(name: str) -> Value:
        known = merged.get(fold(name))
        if known is None and len(runs) == 1:
            return runs[0].named(name)
        return union([known.value, anything]) if known else anything

    return [open_field(ColumnRun((anything,), by_name, any_name=True))]
