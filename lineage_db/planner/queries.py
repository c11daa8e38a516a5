"""The resolver: a query -> its rows, all output columns in one pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from sqlglot import exp

from lineage_db.model import Relation, Subtype
from lineage_db.planner import expressions, sources
from lineage_db.planner.context import Context
from lineage_db.planner.flows import Field, Reads, Rows, Value, union
from lineage_db.planner.scope import Scope
from lineage_db.sqltext.names import fold


class Resolver:
    def __init__(self, context: Context) -> None:
        self.context = context

    def value(self, node: exp.Expression, scope: Scope) -> Value:
        return expressions.evaluate(self, node, scope)

    def query(self, node: exp.Expression, outer: Scope) -> Rows:
        scope = self.with_ctes(node, outer)
        if isinstance(node, exp.Subquery):
            return self.query(node.this, scope)
        if isinstance(node, exp.Select):
            return self._select(node, scope.child())
        if isinstance(node, exp.SetOperation) and not node.args.get("by_name"):
            return self._set_operation(node, scope)
        if isinstance(node, exp.Values):
            return self._values(node, scope.child())
        return sources.opaque_rows("UNSUPPORTED_SYNTAX", f"{node.key} is not traced")

    def view(self, view: Relation) -> Rows:
        """See through a view to what it reads now."""
        definition = self.context.catalog.view_definition(view)
        if not definition:
            return sources.opaque_rows("IN_MEMORY_SOURCE", f"{view.name} is a Python object")
        rows = self.query(self.context.parse(definition).expression, Scope(inside=view))
        return rows.renamed([column.name for column in view.columns or ()])

    def with_ctes(self, node: exp.Expression, outer: Scope) -> Scope:
        """CTEs are resolved when first read, and once: an unused one is no source."""
        clause = node.args.get("with_")
        scope = outer
        for cte in clause.expressions if clause else ():
            before, scope = scope, scope.child()
            scope.ctes[fold(cte.alias)] = cache(self._cte(cte, before, bool(clause and clause.recursive)))
        return scope

    def _cte(self, cte: exp.CTE, scope: Scope, recursive: bool) -> Callable[[], Rows]:
        def resolve() -> Rows:
            names = cte.alias_column_names
            if not (recursive and isinstance(cte.this, exp.Union)):
                return self.query(cte.this, scope).renamed(names)
            rows = self.query(cte.this.this, scope).renamed(names)
            while True:
                step = scope.child()
                step.ctes[fold(cte.alias)] = lambda known=rows: known
                grown = self.query(cte.this, step).renamed(names)
                if grown.fields == rows.fields:
                    return grown
                rows = grown

        return resolve

    def _select(self, node: exp.Select, scope: Scope) -> Rows:
        if from_clause := node.args.get("from_"):
            sources.add_from(self, from_clause.this, node.args.get("joins") or [], scope)
        fields: list[Field] = []
        rest = None
        for item in node.expressions:
            if item.is_star and not any((item.find(exp.Star) or item).args.values()):
                qualifier = tuple(fold(part.name) for part in getattr(item, "parts", ())[:-1])
                bindings = [b for b in scope.bindings if not qualifier or b.answers_to(qualifier)]
                fields += bindings[0].rows.fields if qualifier and bindings else scope.star
                rest = next((b.rows.rest for b in bindings if b.rows.rest is not None), rest)
                continue
            fields.append(Field(item.output_name, self.value(item, scope)))
            if item.alias:
                scope.aliases[fold(item.alias)] = fields[-1].value
        for key in ("where", "having", "qualify"):
            if clause := node.args.get(key):
                scope.reads.steer(self.value(clause.this, scope), Subtype.FILTER)
        if node.args.get("distinct"):
            scope.reads.steer(union(value for _, value in fields), Subtype.GROUP_BY)
        for key, subtype in (("group", Subtype.GROUP_BY), ("order", Subtype.SORT)):
            for value in self._keys(node.args.get(key), fields, scope):
                scope.reads.steer(value, subtype)
        return Rows(fields, scope.reads, scope.origin(), rest)

    def _keys(self, clause: exp.Expression | None, fields: list[Field], scope: Scope) -> Iterator[Value]:
        for item in clause.iter_expressions() if clause else ():
            key = item.this if isinstance(item, exp.Ordered) else item
            if key.is_int:
                yield fields[self.context.constant(key) - 1].value
            else:
                yield self.value(key, scope)

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Rows:
        left, right = self.query(node.this, scope), self.query(node.expression, scope)
        reads = Reads()
        reads.add(left.reads)
        reads.add(right.reads)
        rest = left.rest or right.rest
        if rest is not None:
            return Rows([], reads, rest=rest)
        if isinstance(node, exp.Except):
            reads.steer(union(value for _, value in right.fields), Subtype.FILTER)
            return Rows(left.fields, reads, left.origin)
        pairs = zip(left.fields, right.fields, strict=True)
        fields = [Field(ours.name, union([ours.value, theirs.value])) for ours, theirs in pairs]
        if node.args.get("distinct"):
            reads.steer(union(value for _, value in fields), Subtype.GROUP_BY)
        return Rows(fields, reads, union([left.origin, right.origin]))

    def _values(self, node: exp.Values, scope: Scope) -> Rows:
        columns = zip(*(row.expressions for row in node.expressions), strict=True)
        fields = [
            Field(f"col{position}", union(self.value(cell, scope) for cell in cells))
            for position, cells in enumerate(columns)
        ]
        return Rows(fields, scope.reads)
