"""One item of a FROM clause -> its rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.gaps import GapCode
from lineage_db.planner.parsing import Unparsed
from lineage_db.planner.query import calls, files, joins, pivots, table_functions
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.query.stored import stored_rows
from lineage_db.planner.values import shapes
from lineage_db.planner.values.flows import CONSTANT, ColumnRun, Field, Reads, Rows, opaque_rows, open_field
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver

#: A binding's default name, and its rows.
Named = tuple[tuple[str, ...], Rows]


def rows_of(resolver: Resolver, item: exp.Expr, scope: Scope) -> Named:
    node = item.this if isinstance(item, exp.Lateral | exp.Table | exp.TableFromRows) else item
    if isinstance(item, exp.Table) and (parts := table_parts(item)):
        return named_rows(resolver, parts, scope)
    if isinstance(item, exp.Table) and isinstance(node, exp.Var | exp.Literal) and node.name.startswith("@"):
        return ("",), stored_rows(scope.context, scope.context.catalog.stage(node.name))  # Snowflake's stage
    if isinstance(node, exp.Subquery | exp.Values | Unparsed):
        lateral = scope.context.is_duckdb or isinstance(item, exp.Lateral)
        outer = scope if lateral else Scope(scope.context, scope.parent, scope.inside, scope.ctes)
        count = sum(binding.parts[0].startswith("unnamed_subquery") for binding in scope.bindings)
        query = node.this if isinstance(node, exp.Subquery) and node.args.get("pivots") else node
        return (f"unnamed_subquery{count + 1 if count else ''}",), resolver.query(query, outer)
    if isinstance(node, exp.Pivot):
        source = scope.child()
        joins.add_from(resolver, node.this, [], source)
        return ("",), pivots.apply(resolver, node, source)
    if isinstance(node, exp.Describe | exp.Summarize):
        return ("",), _summary(resolver, node, scope)
    call = calls.read(node.expression if isinstance(node, exp.Dot) else node, scope) if node else None
    if call is None:
        return ("",), opaque_rows(GapCode.UNSUPPORTED_SYNTAX, f"{item.key} in FROM is not traced")
    schema = tuple(part.name for part in item.parts[:-1]) if isinstance(item, exp.Table) else ()
    if isinstance(node, exp.Dot) and not schema:
        schema = calls.dotted_name(node.this) or ()
    return (call.name,), table_functions.rows_of(resolver, call._replace(schema=schema), item, scope)


def named_rows(resolver: Resolver, parts: tuple[str, ...], scope: Scope) -> Named:
    """A CTE, a table, a view, a file or a Python variable, in DuckDB's order."""
    context = scope.context
    if (len(parts) == 1 or fold(parts[0]) == "recurring") and (cte := scope.ctes.get(fold(parts[-1]))):
        return parts, cte()
    relation = context.relation(parts, scope.inside)
    if relation is not None:
        inlined = relation.transient and relation.kind == "VIEW" and relation.catalog_type != "system"
        return relation.parts, resolver.view(relation) if inlined else stored_rows(context, relation)
    name = ".".join(parts)
    if context.is_duckdb and files.looks_like_a_path(name):
        return (files.default_alias(name),), files.bare_rows(name, scope)
    if context.is_duckdb and len(parts) == 1 and not context.broken_view:
        return parts, opaque_rows(GapCode.IN_MEMORY_SOURCE, f"{name} is a Python object, not in the catalog")
    return parts, opaque_rows(GapCode.UNKNOWN_RELATION, f"{name} is not in the catalog")


def unparsed_rows(resolver: Resolver, node: Unparsed, scope: Scope) -> Rows:
    """Text that could not be read: no column is known, but the relations that it names are sources."""
    rows = opaque_rows(node.meta["code"], node.meta["message"])
    for parts in node.meta["tables"]:
        if relation := scope.context.relation(parts, scope.inside):
            found = (
                named_rows(resolver, parts, scope)[1]
                if relation.transient
                else stored_rows(scope.context, relation)
            )
            rows.reads.relations |= found.reads.relations
    return rows


def table_parts(table: exp.Table) -> tuple[str, ...]:
    """The dotted name of a table; empty for a table function."""
    parts = table.parts
    return tuple(part.name for part in parts) if all(isinstance(p, exp.Identifier) for p in parts) else ()


def listed_columns(node: exp.Expr) -> list[str]:
    """The names in `t (a, b)`."""
    if isinstance(node, exp.Schema):
        return [
            c.name for c in node.expressions if isinstance(c, exp.Identifier | exp.ColumnDef | exp.Column)
        ]
    return []


def _summary(resolver: Resolver, node: exp.Expr, scope: Scope) -> Rows:
    """DESCRIBE and SHOW read the catalog. SUMMARIZE's statistics are made of all the columns."""
    if isinstance(node, exp.Describe):
        return Rows([open_field(ColumnRun((CONSTANT.shaped(shapes.SCALAR),)))], Reads())
    rows = resolver.query(node.this, scope)
    figures = rows.everything().through(Subtype.AGGREGATION)
    fields = [Field(name, CONSTANT) for name in ("column_name", "column_type")]
    fields += (
        Field(name, figures) for name in ("min", "max", "approx_unique", "avg", "std", "q25", "q50", "q75")
    )
    return Rows(
        [*fields, Field("count", rows.origin.counting()), Field("null_percentage", figures)], rows.reads
    )
