"""PIVOT and UNPIVOT, in the standard syntax and in DuckDB's own."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.query import calls, constants, projections, stars
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.values import shapes
from lineage_db.planner.values.flows import CONSTANT, ColumnRun, Field, Rows, Value, open_field, union
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver


def apply(resolver: Resolver, node: exp.Pivot, source: Scope) -> Rows:
    source.context.literals.fix(node)
    make = _unpivot if node.args.get("unpivot") else _pivot
    return Rows(make(resolver, node, source), source.reads, source.origin())


def _pivot(resolver: Resolver, node: exp.Pivot, scope: Scope) -> list[Field]:
    standard = node.this is None
    aggregates = (node.expressions if standard else node.args.get("using")) or []
    pivots = (node.args.get("fields") if standard else node.expressions) or []
    keys = [pivot.this if isinstance(pivot, exp.In) else pivot for pivot in pivots]
    on = union([resolver.value(key, scope) for key in keys]).through(Subtype.CONDITIONAL)
    cells = [field for aggregate in aggregates for field in projections.expand(resolver, aggregate, scope)]
    cells = cells or [Field("", scope.origin().counting().through(Subtype.AGGREGATION).computed("count(*)"))]
    cells = [cell._replace(value=shapes.carry(cell.value, Subtype.IDENTITY, extra=on)) for cell in cells]

    if group := node.args.get("group"):
        groups = [field for key in group.expressions for field in projections.expand(resolver, key, scope)]
    else:
        groups = _other_columns(resolver, [*keys, *aggregates], scope)
    scope.reads.steer(union(field.value for field in groups), Subtype.GROUP_BY)
    if not pivots:
        return groups + cells

    suffixes = [scope.context.label(cell) if cell.name or len(cells) > 1 else "" for cell in cells]
    if all(_lists_values(pivot) for pivot in pivots):
        headings = product(*([_heading(entry, scope) for entry in pivot.expressions] for pivot in pivots))
        return groups + [
            Field("", cell.value, _spellings("_".join(heading), suffix))
            for heading in headings
            for cell, suffix in zip(cells, suffixes, strict=True)
        ]
    for pivot in pivots:
        if isinstance(pivot, exp.In):
            for values in (pivot.args.get("query"), *pivot.expressions):
                resolver.steer(values, scope, Subtype.FILTER)
    aliased = all(isinstance(item, exp.Alias) and not stars.find_columns(item, scope) for item in aggregates)
    endings = tuple(f"_{fold(item.alias)}" for item in aggregates if aliased and scope.context.is_duckdb)
    return [*groups, open_field(_data_dependent(cells, suffixes, endings, scope))]


def _lists_values(pivot: exp.Expr) -> bool:
    return isinstance(pivot, exp.In) and bool(pivot.expressions) and not pivot.find(exp.PivotAny)


def _data_dependent(
    cells: list[Field], suffixes: list[str], endings: tuple[str, ...], scope: Scope
) -> ColumnRun:
    """For each value in the data, one column for each aggregate, whose name ends in the aggregate's."""

    def has_value(name: str) -> bool:
        return any(f"{name}_".startswith(f"{value}_") for value in scope.context.catalog.pivot_values())

    run = ColumnRun(tuple(cell.value for cell in cells), endings=endings, has_value=has_value)
    if len(cells) == 1:
        return run
    longest_first = sorted(zip(suffixes, run.cycle, strict=True), key=lambda pair: -len(pair[0]))

    def by_name(name: str) -> Value:
        endings = [name[at + 1 :] for at, letter in enumerate(name) if letter == "_"]
        for suffix, value in longest_first:
            if any(scope.context.may_be_called(Field("", value, (suffix,)), ending) for ending in endings):
                return value
        return run.any_column()

    return run._replace(by_name=by_name)


def _heading(entry: exp.Expr, scope: Scope) -> str:
    if isinstance(entry, exp.Alias | exp.PivotAlias):
        return entry.alias
    if (call := calls.read(entry, scope)) and call.name == "row":
        return "_".join(_heading(part, scope) for part in call.arguments)
    if isinstance(entry, exp.Literal | exp.Column):
        return entry.name
    value = constants.value_of(entry, scope)
    return "NULL" if value is None else str(value)


def _spellings(heading: str, suffix: str) -> tuple[str, ...]:
    """DuckDB's name for a pivoted column, then those of Snowflake and BigQuery."""
    return (
        (f"{heading}_{suffix}", f"{suffix}_{heading}") if suffix else (heading, f"'{heading}'", f"_{heading}")
    )


def _unpivot(resolver: Resolver, node: exp.Pivot, scope: Scope) -> list[Field]:
    if node.this is None:
        listed = node.args["fields"][0]
        entries, name = listed.expressions, listed.this.name
        value_names = [part.name for item in node.expressions for part in _parts(item, scope)]
    else:
        into = node.args.get("into")
        entries, name = node.expressions, into.this.name if into else "name"
        value_names = [part.name for part in into.expressions] if into else ["value"]
    slots: list[list[Value]] = [[] for _ in value_names]
    used: list[exp.Expr] = []
    for entry in entries:
        parts = _parts(entry.this if isinstance(entry, exp.Alias | exp.PivotAlias) else entry, scope)
        parts = [
            exp.column(part.name, quoted=True) if isinstance(part, exp.Literal | exp.Identifier) else part
            for part in parts
        ]
        used += parts
        for slot, part in zip(slots, parts, strict=False):
            slot += (field.value for field in projections.expand(resolver, part, scope))
    values = [shapes.carry(shapes.either(slot), Subtype.TRANSFORMATION) for slot in slots]
    if not node.args.get("include_nulls"):
        scope.reads.steer(union(values), Subtype.FILTER)
    made = [Field(name, CONSTANT), *map(Field, value_names, values)]
    if node.args.get("value_columns_first"):
        made = [*made[1:], made[0]]
    return _other_columns(resolver, used, scope, stars_too=True) + made


def _parts(node: exp.Expr, scope: Scope) -> list[exp.Expr]:
    call = calls.read(node, scope)
    return call.arguments if call and call.name == "row" else [node.unnest()]


def _other_columns(
    resolver: Resolver, used: list[exp.Expr], scope: Scope, *, stars_too: bool = False
) -> list[Field]:
    """The source's columns that the expressions do not name."""
    names: set[str] = set()
    takes_runs = False
    for node in used:
        selector = stars.find_columns(node, scope) or (node if stars.is_star(node) else None)
        if selector is None:
            columns = (column for column in node.find_all(exp.Column) if not column.is_star)
            names.update(fold(part.name) for column in columns for part in column.parts[-1:])
        elif stars_too:
            picked = [match.field for match in stars.matches(resolver, selector, scope)]
            names.update(fold(scope.context.label(field)) for field in picked if not field.run)
            takes_runs |= any(field.run for field in picked)
    star = exp.Star(except_=[exp.column(name, quoted=True) for name in names])
    return [
        f
        for f in projections.expand(resolver, star, scope)
        if not (f.run and takes_runs and not f.run.any_name)
    ]
