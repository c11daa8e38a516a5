"""The resolver: a query -> its rows, all output columns in one pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

from sqlglot import exp

from lineage_db.model import Relation, Subtype
from lineage_db.planner.context import Context
from lineage_db.planner.gaps import GapCode, UntraceableError
from lineage_db.planner.limits import MAX_CHAIN
from lineage_db.planner.parsing import Unparsed
from lineage_db.planner.query import ctes, expressions, joins, projections, set_operations, sources, stars
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.values import shapes
from lineage_db.planner.values.alignment import fit, renamed
from lineage_db.planner.values.flows import CONSTANT, Field, Rows, Value, listed, opaque_rows, union, unknown
from lineage_db.text.names import fold

_GROUPINGS = (exp.Group, exp.Cube, exp.Rollup, exp.GroupingSets, exp.Tuple, exp.Paren, exp.Order, exp.Ordered)
#: What the columns of VALUES are called, and the first one's number, where that is not `column1`.
_VALUES_COLUMNS = {
    "duckdb": ("col", 0),
    "mysql": ("column_", 0),
    **dict.fromkeys(("athena", "presto", "trino"), ("_col", 0)),
    **dict.fromkeys(("databricks", "hive", "spark", "spark2"), ("col", 1)),
}


class Resolver:
    """Resolves the queries and expressions of one statement.

    `write` resolves a statement that stands in a CTE, and returns its RETURNING rows.
    """

    def __init__(self, context: Context, write: Callable[[exp.Expr, Scope], Rows]) -> None:
        self.context = context
        self.write = write
        self._depth = 0
        self._views: dict[Relation, Rows] = {}

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        return expressions.evaluate(self, node, scope)

    def result(self, node: exp.Expr, scope: Scope) -> Value:
        """The value of a whole expression that makes a column. The expression is a step of its logic."""
        value = self.value(node, scope)
        return value if self.context.edges_only or isinstance(node, exp.Column) else value.computed(node)

    def steer(self, node: exp.Expr | None, scope: Scope, subtype: Subtype, keyword: str = "") -> Value:
        """Note that an expression, or each that its COLUMNS expand to, decides about rows.

        With a `keyword`, it is a clause of its own in the statement's logic.
        """
        if node is None:
            return CONSTANT
        node = node.this if isinstance(node, exp.Where) else node
        if isinstance(node, exp.Column) and not node.is_star:
            value = self.value(node, scope)
        else:
            value = union(field.value for field in projections.expand(self, node, scope))
        scope.reads.steer(value, subtype)
        if keyword:
            scope.reads.note(subtype, node, f"{keyword} ", node, uses=value)
        return value

    def query(self, node: exp.Expr, outer: Scope) -> Rows:
        self.context.step()
        if self._depth > MAX_CHAIN:
            raise UntraceableError(GapCode.TOO_COMPLEX, f"over {MAX_CHAIN:,} queries lead one to the next")
        self._depth += 1
        try:
            return self._query(node, outer)
        finally:
            self._depth -= 1

    def view(self, view: Relation) -> Rows:
        """See through a view to what it reads now."""
        if view not in self._views:
            self._views[view] = opaque_rows(GapCode.UNKNOWN_COLUMNS, f"{view.name} reads itself")
            self._views[view] = self._view(view)
        return self._views[view]

    def _view(self, view: Relation) -> Rows:
        definition = self.context.catalog.view_definition(view)
        create = self.context.parser.statement(definition) if definition else None
        if create is None or create.expression is None:
            rows = opaque_rows(GapCode.IN_MEMORY_SOURCE, f"{view.name} is a Python object")
        else:
            rows = self.query(create.expression, Scope(self.context, inside=view))
            rows = renamed(rows, sources.listed_columns(create.this))
        if view.columns is None:
            return rows
        names = [column.name for column in view.columns]
        message = f"the definition of {view.name} does not match its columns"
        fields = fit(rows.fields, len(names), names)
        values = (
            [f.value for f in fields] if fields else [unknown(GapCode.COLUMN_MISMATCH, message)] * len(names)
        )
        return rows.with_fields(list(map(Field, names, values)))

    def _query(self, node: exp.Expr, outer: Scope) -> Rows:
        if isinstance(node, exp.Insert | exp.Update | exp.Delete | exp.Merge | exp.Copy):
            return self.write(node, outer)
        scope = ctes.declare(self, node, outer).child()
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            return self.sorted(node, set_operations.combine(self, node, scope), scope)
        if isinstance(node, exp.Values):
            return self._values(node, scope)
        if isinstance(node, exp.Subquery | exp.Paren) and not node.args.get("pivots"):
            return self.sorted(node, self.query(node.this, scope), scope)
        if isinstance(node, Unparsed):
            return sources.unparsed_rows(self, node, scope)
        if isinstance(node, exp.Table | exp.Subquery | exp.Pivot | exp.Describe | exp.Summarize):
            joins.add_from(self, node, [], scope)
            return Rows(projections.expand(self, exp.Star(), scope), scope.reads, scope.origin())
        return opaque_rows(GapCode.UNSUPPORTED_SYNTAX, f"{node.key} is not traced")

    def _select(self, node: exp.Select, scope: Scope) -> Rows:
        clauses = node.args
        if from_clause := clauses.get("from_"):
            joins.add_from(self, from_clause.this, clauses.get("joins") or [], scope)
        joins.note_sample(node, scope)
        for lateral in clauses.get("laterals") or ():
            joins.add_from(self, lateral, [], scope)
        scope.windows.update((fold(window.name), window) for window in clauses.get("windows") or ())
        fields = projections.select_list(self, node.expressions, scope)
        scope.steering = True
        for name in ("where", "qualify"):
            if clause := clauses.get(name):
                self.steer(clause.this, scope, Subtype.FILTER, name.upper())
        grouped = self._group(node, fields, scope)
        if having := clauses.get("having"):
            # Outside an aggregate, a name that is not grouped by can only be an alias.
            by_alias = replace(scope, preferred=frozenset(scope.aliases) - grouped)
            self.steer(having.this, by_alias, Subtype.FILTER, "HAVING")
        if distinct := clauses.get("distinct"):
            keys = distinct.args.get("on")
            compared = union(self._keys(keys, fields, scope, True) if keys else (f.value for f in fields))
            scope.reads.steer(compared, Subtype.GROUP_BY)
            scope.reads.note(Subtype.GROUP_BY, distinct, distinct, uses=compared if keys else CONSTANT)
        self._order(node, union(self._keys(clauses.get("order"), fields, scope, True)), scope)
        if clauses.get("kind") == "STRUCT":
            fields = [Field("", shapes.pack(fields))]
        return Rows(fields, scope.reads, scope.origin())

    def _group(self, node: exp.Select, fields: list[Field], scope: Scope) -> set[str]:
        """Returns the folded names that are grouped by."""
        group = node.args.get("group")
        if group is None:
            return set()
        items = node.expressions
        if group.args.get("all"):
            by_position = projections.without_aggregates(self, items, scope)
            keys = list(by_position.values())
            meant = [
                (items[at].unalias(), key) for at, key in by_position.items() if items[at].find(exp.Column)
            ]
            names = {fold(item.name) for item in node.expressions if isinstance(item, exp.Column)}
        else:
            keys = list(self._keys(group, fields, scope, False))
            names = {fold(key.name) for key in _leaves(group) if isinstance(key, exp.Column)}
            meant = _spelled_out(group, keys, items, fields, scope)
        grouped = union(keys)
        scope.reads.steer(grouped, Subtype.GROUP_BY)
        scope.reads.note(Subtype.GROUP_BY, group, group, uses=grouped)
        if meant and not any(map(stars.is_star, items)):
            nodes, values = zip(*meant, strict=True)
            scope.reads.restate(group, "GROUP BY ", *listed(nodes), uses=union(values))
        return names

    def sorted(self, node: exp.Expr, rows: Rows, scope: Scope) -> Rows:
        """Apply the ORDER BY and LIMIT that follow a set operation or brackets."""
        if not any(node.args.get(name) for name in ("order", "limit", "offset")):
            return rows
        scope.reads.add(rows.reads)
        keys = (
            set_operations.sort_key(self, key, node, rows, scope) for key in _leaves(node.args.get("order"))
        )
        self._order(node, union(chain.from_iterable(keys)), scope)
        return Rows(rows.fields, scope.reads, rows.origin)

    def _order(self, node: exp.Expr, keys: Value, scope: Scope) -> None:
        """A query's ORDER BY, whose keys are resolved, and its LIMIT."""
        scope.reads.steer(keys, Subtype.SORT)
        for name in ("limit", "offset"):
            if clause := node.args.get(name):
                self.steer(clause.args.get("expression"), scope, Subtype.FILTER, name.upper())
        # An order is logic only where it picks rows.
        picks = node.args.get("limit") or node.args.get("offset") or node.args.get("distinct")
        if picks and (order := node.args.get("order")):
            scope.reads.note(Subtype.FILTER, order, order, uses=keys)

    def _keys(
        self, clause: exp.Expr | None, fields: list[Field], scope: Scope, outputs_first: bool
    ) -> Iterator[Value]:
        """The keys of GROUP BY, ORDER BY or DISTINCT ON, which may be output columns."""
        for key in _leaves(clause):
            found = projections.output_key(key, fields, scope, by_name=outputs_first)
            yield from (field.value for field in found or projections.expand(self, key, scope))

    def _values(self, node: exp.Values, scope: Scope) -> Rows:
        rows = (row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions)
        stem, first = _VALUES_COLUMNS.get(self.context.dialect, ("column", 1))
        fields = []
        for number, cells in enumerate(zip(*rows, strict=False), first):
            value = shapes.either([self.value(cell, scope) for cell in cells])
            fields.append(Field("", value.computed(*listed(cells, " | ")), (f"{stem}{number}",)))
        return Rows(fields, scope.reads)


def _spelled_out(
    group: exp.Expr, keys: list[Value], items: list[exp.Expr], fields: list[Field], scope: Scope
) -> list[tuple[exp.Expr, Value]]:
    """The keys of a plain GROUP BY, with items in place of numbers and aliases. Empty if it has none."""
    written = group.expressions
    if len(items) != len(fields) or not len(keys) == len(written) == len(list(group.iter_expressions())):
        return []
    positions = [projections.grouped_item(key, items, scope) for key in written]
    if all(at is None for at in positions):
        return []
    return [
        (node, key) if at is None else (items[at].unalias(), fields[at].value)
        for node, key, at in zip(written, keys, positions, strict=True)
    ]


def _leaves(clause: exp.Expr | None) -> Iterator[exp.Expr]:
    if isinstance(clause, _GROUPINGS):
        for child in clause.iter_expressions():
            yield from _leaves(child)
    elif clause is not None:
        yield clause
