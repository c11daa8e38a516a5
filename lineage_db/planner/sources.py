"""A FROM clause -> the bindings of a scope."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.model import Relation, Subtype
from lineage_db.planner.flows import Field, Flow, Reads, Rows, Unknown, Value, union, unknown
from lineage_db.planner.scope import Binding, Scope
from lineage_db.sqltext.names import fold, literal

if TYPE_CHECKING:
    from lineage_db.planner.queries import Resolver

_LOOKS_LIKE_A_FILE = re.compile(r".*(/|\.(csv|tsv|parquet|json|jsonl|ndjson)(\.gz|\.zst)?$)", re.IGNORECASE)


def add_from(resolver: Resolver, item: exp.Expression, joins: list[exp.Join], scope: Scope) -> None:
    scope.star += _add_item(resolver, item, scope)
    for join in joins:
        _add_join(resolver, join, scope)


def stored_rows(resolver: Resolver, relation: Relation) -> Rows:
    """The rows of a table, view or file: every column is its own source."""
    if relation.catalog_type == "system":
        return Rows([Field(column.name, Value()) for column in relation.columns or ()], Reads())
    index = resolver.context.index(relation)
    fields = [Field(c.name, Value(frozenset((Flow(index, c.name),)))) for c in relation.columns or ()]
    rest = None
    if relation.columns is None:
        rest = unknown("UNKNOWN_COLUMNS", f"the columns of {relation.name} are not known")
    return Rows(fields, Reads({index}), Value(frozenset((Flow(index, None),))), rest)


def opaque_rows(code: str, message: str) -> Rows:
    return Rows([], Reads(unknowns={Unknown(code, message)}), rest=unknown(code, message))


def file_rows(resolver: Resolver, paths: list[str], query: str) -> Rows:
    """Files, whose columns are those of `query`."""
    from dataclasses import replace

    catalog = resolver.context.catalog
    columns = catalog.describe(query)
    files = [stored_rows(resolver, replace(catalog.stage(path), columns=columns)) for path in paths]
    reads = Reads()
    for file in files:
        reads.add(file.reads)
    fields = [
        Field(column.name, union(file.fields[position].value for file in files))
        for position, column in enumerate(columns or ())
    ]
    return Rows(fields, reads, union(file.origin for file in files), files[0].rest)


def table_parts(table: exp.Table) -> tuple[str, ...]:
    return tuple(part.name for part in table.parts)


def _add_item(resolver: Resolver, item: exp.Expression, scope: Scope) -> list[Field]:
    outer_star, scope.star = scope.star, []
    if isinstance(item, exp.Subquery) and isinstance(item.this, exp.Table) and not item.alias:
        scope.star = _add_item(resolver, item.this, scope)
    else:
        parts, rows = _rows(resolver, item, scope)
        rows = rows.renamed(item.alias_column_names)
        scope.add(Binding((item.alias,) if item.alias else parts, rows))
        scope.star = list(rows.fields)
    for join in item.args.get("joins") or ():
        _add_join(resolver, join, scope)
    star, scope.star = scope.star, outer_star
    return star


def _rows(resolver: Resolver, item: exp.Expression, scope: Scope) -> tuple[tuple[str, ...], Rows]:
    if item.args.get("pivots"):
        return ("",), opaque_rows("UNSUPPORTED_SYNTAX", "PIVOT is not traced")
    if isinstance(item, exp.Lateral) and isinstance(item.this, exp.Subquery):
        item = item.this
    if isinstance(item, exp.Subquery | exp.Values):
        return ("unnamed_subquery",), resolver.query(item, scope)
    if isinstance(item, exp.Table) and isinstance(item.this, exp.Func):
        return ("",), _table_function(resolver, item.this)
    if isinstance(item, exp.Table):
        return _named_rows(resolver, table_parts(item), scope)
    return ("",), opaque_rows("UNSUPPORTED_SYNTAX", f"{item.key} in FROM is not traced")


def _named_rows(resolver: Resolver, parts: tuple[str, ...], scope: Scope) -> tuple[tuple[str, ...], Rows]:
    if len(parts) == 1 and (cte := scope.cte(fold(parts[0]))):
        return parts, cte()
    relation = resolver.context.relation(parts, scope.inside)
    if relation is not None and relation.transient and relation.kind == "VIEW":
        return relation.parts, resolver.view(relation)
    if relation is not None:
        return relation.parts, stored_rows(resolver, relation)
    name = ".".join(parts)
    if _LOOKS_LIKE_A_FILE.match(name):
        resolver.context.uses_constants = True
        return parts, file_rows(resolver, [name], f"FROM {literal(name)}")
    return parts, opaque_rows("IN_MEMORY_SOURCE", f"{name} is a Python object, not in the catalog")


def _table_function(resolver: Resolver, call: exp.Func) -> Rows:
    name = fold(call.name if isinstance(call, exp.Anonymous) else call.sql_name())
    first = next(call.iter_expressions(), None)
    if name.startswith("read_") and first is not None:
        value = resolver.context.constant(first)
        paths = value if isinstance(value, list) else [value]
        if paths and all(isinstance(path, str) for path in paths):
            return file_rows(resolver, paths, f"FROM {call.sql(resolver.context.dialect)}")
    return opaque_rows("OPAQUE_FUNCTION", f"table function {name} is not traced")


def _add_join(resolver: Resolver, join: exp.Join, scope: Scope) -> None:
    known = len(scope.bindings)
    right = _add_item(resolver, join.this, scope)
    keys = [fold(key.name) for key in join.args.get("using") or ()]
    if join.method == "NATURAL":
        keys = [
            name for name in (fold(f.name) for f in right) if any(fold(f.name) == name for f in scope.star)
        ]
    for key in keys:
        right = _merge_key(key, right, join.side, scope)
    if condition := join.args.get("on"):
        scope.reads.steer(resolver.value(condition, scope), Subtype.JOIN)
    if join.kind in ("SEMI", "ANTI"):
        del scope.bindings[known:]
    else:
        scope.star += right


def _merge_key(key: str, right: list[Field], side: str, scope: Scope) -> list[Field]:
    """Join on a USING key, and return the right side's other columns."""
    position = next((i for i, field in enumerate(scope.star) if fold(field.name) == key), None)
    theirs = next((field.value for field in right if fold(field.name) == key), None)
    if position is None or theirs is None:
        scope.keys[key] = unknown("UNRESOLVED_COLUMN", f"a side of the join on {key} is not known")
        scope.reads.steer(scope.keys[key], Subtype.JOIN)
        return right
    name, ours = scope.star[position]
    both = union([ours, theirs])
    scope.reads.steer(both, Subtype.JOIN)
    scope.keys[key] = {"RIGHT": theirs, "FULL": both}.get(side, ours)
    scope.star[position] = Field(name, scope.keys[key])
    return [field for field in right if fold(field.name) != key]
