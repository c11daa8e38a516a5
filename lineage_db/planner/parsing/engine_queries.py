"""A query of DuckDB's serialized parse tree -> sqlglot's nodes."""

from __future__ import annotations

from sqlglot import exp

from lineage_db.planner.gaps import GapCode
from lineage_db.planner.parsing.engine_expressions import ExpressionConverter, Json, qualifier
from lineage_db.planner.parsing.nodes import aliased, identifier, table
from lineage_db.planner.parsing.rewrites import PIVOT_KEY
from lineage_db.planner.parsing.unparsed import unparsed

_SET_OPERATIONS = {"EXCEPT": exp.Except, "INTERSECT": exp.Intersect}


class QueryConverter(ExpressionConverter):
    """Converts queries, and the expressions in them."""

    def query(self, node: Json) -> exp.Expr:
        kind = node["type"]
        if kind == "CTE_NODE":  # An old way to say MATERIALIZED. The child has the WITH clause too.
            return self.query(node["child"])
        if kind == "SELECT_NODE":
            tree = self._select(node)
        elif kind in ("SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"):
            tree = self._set_operation(node)
        else:
            return unparsed(GapCode.UNSUPPORTED_SYNTAX, f"a query of type {kind} is not traced")
        if ctes := node.get("cte_map", {}).get("map"):
            tree.set("with_", self._with(ctes))
        self._sample(tree, node)
        for modifier in node.get("modifiers", ()):
            self._modify(tree, modifier)
        return tree

    def _select(self, node: Json) -> exp.Expr:
        tree = exp.Select(expressions=[self.item(item) for item in node["select_list"]])
        if node["from_table"]["type"] != "EMPTY":
            first, joins = self._joined(node["from_table"])
            tree.set("from_", exp.From(this=first))
            tree.set("joins", joins)
        for key, name, clause in (
            ("where_clause", "where", exp.Where),
            ("having", "having", exp.Having),
            ("qualify", "qualify", exp.Qualify),
        ):
            if key in node:
                tree.set(name, clause(this=self.expression(node[key])))
        if node.get("aggregate_handling") == "FORCE_AGGREGATES":
            tree.set("group", exp.Group(all=True))
        elif keys := node.get("group_expressions"):
            grouped = self.expressions(keys)
            if len(sets := node.get("group_sets", ())) > 1:  # ROLLUP and CUBE come spelled out.
                listed = [exp.Tuple(expressions=[grouped[at].copy() for at in one]) for one in sets]
                grouped = [exp.GroupingSets(expressions=listed)]
            tree.set("group", exp.Group(expressions=grouped))
        return tree

    def _set_operation(self, node: Json) -> exp.Expr:
        kind = node.get("setop_type", "UNION")
        operation = _SET_OPERATIONS.get(kind, exp.Union)
        distinct = not (node.get("setop_all") or node.get("union_all"))
        tree, *others = map(self.query, node.get("children") or (node["left"], node["right"]))
        if operation is exp.Intersect:
            tree = exp.Subquery(this=tree)
        for other in others:
            right = other if isinstance(other, exp.Select) else exp.Subquery(this=other)
            tree = operation(this=tree, expression=right, distinct=distinct, by_name=kind == "UNION_BY_NAME")
        return tree

    def _with(self, entries: list[Json]) -> exp.With:
        clause = exp.With()
        for entry in entries:
            info = entry["value"]
            node = info.get("query_node") or info["query"]["node"]
            if node["type"] == "RECURSIVE_CTE_NODE":
                clause.set("recursive", True)
            keys = [self.item(key) for key in info.get("key_targets", ())]
            alias = _alias(entry["key"], info.get("aliases"))
            clause.append("expressions", exp.CTE(this=self.query(node), alias=alias, key_expressions=keys))
        return clause

    def _modify(self, tree: exp.Expr, modifier: Json) -> None:
        if modifier["type"] == "DISTINCT_MODIFIER":
            keys = self.expressions(modifier.get("distinct_on_targets"))
            tree.set("distinct", exp.Distinct(on=exp.Tuple(expressions=keys) if keys else None))
        elif modifier["type"] == "ORDER_MODIFIER":
            order = self.order(modifier.get("orders"))
            if order and [key.this for key in order.expressions] == [exp.Columns(this=exp.Star())]:
                order.expressions[0].set("this", exp.var("ALL"))
            tree.set("order", order)
        for name, clause in (("limit", exp.Limit), ("offset", exp.Offset)):
            if name in modifier:
                tree.set(name, clause(expression=self.expression(modifier[name])))

    def _joined(self, node: Json) -> tuple[exp.Expr, list[exp.Expr]]:
        """A tree of joins as its first item and a list."""
        chain = []
        while node["type"] == "JOIN" and not node.get("alias"):
            chain.append(node)
            node = node["left"]
        return self._table(node), [self._join(join) for join in reversed(chain)]

    def _join(self, node: Json) -> exp.Expr:
        type_, method = node["join_type"], node["ref_type"]
        join = exp.Join(
            this=self._table(node["right"]), using=list(map(identifier, node.get("using_columns", ())))
        )
        if type_ in ("LEFT", "RIGHT", "FULL", "OUTER"):
            join.set("side", "FULL" if type_ == "OUTER" else type_)
        else:
            join.set("kind", "CROSS" if method == "CROSS" else type_)
        if method in ("NATURAL", "ASOF", "POSITIONAL"):
            join.set("method", method)
        for key, name in (("condition", "on"), ("ranking_expression", "match_condition")):
            if key in node:
                join.set(name, self.expression(node[key]))
        return join

    def _table(self, node: Json) -> exp.Expr:
        kind = node["type"]
        alias = _alias(node.get("alias"), node.get("column_name_alias"))
        item: exp.Expr
        if kind == "BASE_TABLE":
            item = table([*qualifier(node, "schema_name", "catalog_name"), node["table_name"]])
        elif kind == "TABLE_FUNCTION":
            call = node["function"]
            function = exp.Anonymous(this=call["function_name"], expressions=self.arguments(call))
            item = table(qualifier(call, "schema", "catalog"), function)
            item.set("ordinality", node.get("with_ordinality") == "WITH_ORDINALITY")
        elif kind == "SUBQUERY":
            item = exp.Subquery(this=self.query(node["subquery"]["node"]))
        elif kind == "EXPRESSION_LIST":
            item = exp.Values(
                expressions=[exp.Tuple(expressions=self.expressions(row)) for row in node["values"]]
            )
        elif kind == "JOIN":
            first, joins = self._joined({**node, "alias": None})
            first.set("joins", joins)
            item = exp.Subquery(this=first)
        elif kind == "PIVOT":
            item = self._table(node["source"])
            item.append("pivots", self._pivot(node, alias))
            return item
        elif kind == "SHOW_REF":
            summarizes = node.get("show_type") == "SUMMARY"
            source = self.query(node["query"]) if "query" in node else table([node.get("table_name", "")])
            item = exp.Summarize(this=source) if summarizes else exp.Describe(this=source)
        else:
            item = unparsed(GapCode.UNSUPPORTED_SYNTAX, f"a FROM item of type {kind} is not traced")
        item.set("alias", alias)
        self._sample(item, node)
        return item

    def _sample(self, tree: exp.Expr, node: Json) -> None:
        if sample := node.get("sample"):
            size = {"percent" if sample.get("is_percentage") else "size": self.value(sample["sample_size"])}
            tree.set("sample", exp.TableSample(method=exp.var(sample["method"].upper()), **size))

    def _pivot(self, node: Json, alias: exp.TableAlias | None) -> exp.Pivot:
        pivot = exp.Pivot(alias=alias, include_nulls=node.get("include_nulls"))
        if value_names := node.get("unpivot_names"):
            listed = node["pivots"][0]
            name = identifier(listed["unpivot_names"][0])
            pivot.set("unpivot", True)
            pivot.set("expressions", list(map(identifier, value_names)))
            pivot.set("fields", [exp.In(this=name, expressions=self._entries(listed))])
            return pivot
        pivot.set("expressions", [self.item(aggregate) for aggregate in node.get("aggregates", ())])
        pivot.set("fields", [self._pivot_key(key) for key in node.get("pivots", ())])
        if groups := node.get("groups"):
            pivot.set("group", exp.Group(expressions=[exp.Column(this=identifier(name)) for name in groups]))
        return pivot

    def _pivot_key(self, node: Json) -> exp.Expr:
        keys = self.expressions(node["pivot_expressions"])
        if isinstance(keys[0], exp.Anonymous) and keys[0].name == PIVOT_KEY:
            key, *values = keys[0].expressions
            return exp.In(this=key, query=next(iter(values), None))
        return exp.In(
            this=keys[0] if len(keys) == 1 else exp.Tuple(expressions=keys), expressions=self._entries(node)
        )

    def _entries(self, node: Json) -> list[exp.Expr]:
        entries = []
        for entry in node.get("entries", ()):
            parts = list(map(self.value, entry.get("values", ()))) or [self.expression(entry["star_expr"])]
            entries.append(
                aliased(parts[0] if len(parts) == 1 else exp.Tuple(expressions=parts), entry.get("alias"))
            )
        return entries


def _alias(name: str | None, columns: list[str] | None) -> exp.TableAlias | None:
    if not name and not columns:
        return None
    return exp.TableAlias(
        this=identifier(name or "unnamed_subquery"), columns=list(map(identifier, columns or ()))
    )
