"""Generated columns: they take no value from a write, and follow from the table's other columns."""

from __future__ import annotations

from sqlglot import exp

from lineage_db.model import Relation
from lineage_db.planner.context import Context
from lineage_db.planner.query.resolver import Resolver
from lineage_db.planner.query.scope import Binding, Scope
from lineage_db.planner.query.stored import stored_rows
from lineage_db.planner.values.flows import Field


def definitions(create: exp.Expr | None) -> dict[str, exp.Expr]:
    """The generated columns of a CREATE TABLE, with their expressions."""
    columns = create.this.expressions if create and isinstance(create.this, exp.Schema) else []
    found = ((column.name, column.find(exp.ComputedColumnConstraint)) for column in columns)
    return {name: constraint.this for name, constraint in found if constraint}


def of_table(context: Context, table: Relation) -> dict[str, exp.Expr]:
    definition = context.catalog.generating_definition(table)
    return definitions(context.parser.statement(definition)) if definition else {}


def fields(resolver: Resolver, table: Relation, computed: dict[str, exp.Expr]) -> list[Field]:
    scope = Scope(resolver.context)
    scope.add(Binding(table.parts, stored_rows(resolver.context, table)))
    return [Field(name, resolver.result(node, scope)) for name, node in computed.items()]
