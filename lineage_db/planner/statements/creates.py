"""CREATE TABLE and CREATE VIEW."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.planner.query import sources
from lineage_db.planner.query.resolver import Resolver
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.statements import generated, outputs
from lineage_db.planner.statements.targets import PlannedWrite
from lineage_db.planner.values.alignment import fit, renamed, unique_names
from lineage_db.planner.values.flows import Field, Reads, Rows


def create(resolver: Resolver, node: exp.Create) -> PlannedWrite | None:
    """None for anything that has no lineage: another kind of object, or a table of plain columns."""
    context = resolver.context
    computed = generated.definitions(node)
    if node.kind not in ("TABLE", "VIEW") or (node.expression is None and not computed):
        return None
    table = node.this.this if isinstance(node.this, exp.Schema) else node.this
    listed = sources.listed_columns(node.this)
    properties = node.args.get("properties")
    temporary = bool(properties and properties.find(exp.TemporaryProperty))
    target = context.catalog.destination(sources.table_parts(table), ObjectKind(node.kind), temporary)
    if node.expression is None:
        target = replace(target, columns=target.columns or tuple(map(Column, listed)))
        return PlannedWrite(
            target, Reads(), replaces=True, generated=generated.fields(resolver, target, computed)
        )
    rows = resolver.query(node.expression, Scope(context, inside=target if node.kind == "VIEW" else None))
    return build(resolver, target, rows, listed, node.meta.get("query"))


def select_into(resolver: Resolver, node: exp.Select) -> PlannedWrite:
    """Other dialects' `SELECT ... INTO t`."""
    into = node.args["into"]
    parts = sources.table_parts(into.this)
    target = resolver.context.catalog.destination(parts, ObjectKind.TABLE, bool(into.args.get("temporary")))
    return build(resolver, target, resolver.query(node, Scope(resolver.context)), [], None)


def build(
    resolver: Resolver, target: Relation, rows: Rows, listed: list[str], query: str | None
) -> PlannedWrite:
    """A new object made of a query's rows. `listed` names its first columns, if the statement does."""
    for field in rows.fields:
        if not field.name and isinstance(field.hint, exp.Expr):
            resolver.context.literals.fix(field.hint)  # DuckDB names the column after its expression.
    if target.columns:
        names = outputs.column_names(target)
        if not listed:
            return PlannedWrite(
                target, rows.reads, outputs.assign(rows, names, own_names=True), replaces=True
            )
        # A list longer than the query adds columns that hold NULL.
        extra = (
            names[len(rows.fields) :]
            if fit(rows.fields, len(names)) is None and len(listed) == len(names)
            else []
        )
        return PlannedWrite(
            target, rows.reads, outputs.assign(rows, names[: len(names) - len(extra)]), replaces=True
        )
    if any(field.run for field in rows.fields) and not query:
        rows = renamed(rows, listed)
    fields = outputs.named_by_query(resolver.context, rows, query)
    names = unique_names([*listed, *(field.name for field in fields[len(listed) :])])
    fields = [Field(name, field.value) for name, field in zip(names, fields, strict=False)]
    if all(names):
        target = replace(target, columns=tuple(map(Column, names)))
    return PlannedWrite(target, rows.reads, fields, replaces=True)
