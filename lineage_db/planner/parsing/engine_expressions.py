"""An expression of DuckDB's serialized parse tree -> sqlglot's nodes. It reads the forms of 1.5 and 2.0."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from sqlglot import exp

from lineage_db.planner.gaps import GapCode
from lineage_db.planner.parsing.nodes import aliased, column, dotted, identifier
from lineage_db.planner.parsing.unparsed import unparsed
from lineage_db.text.names import literal, quote

Json = dict[str, Any]

_BINARY: dict[str, type[exp.Expr]] = {
    "+": exp.Add,
    "-": exp.Sub,
    "*": exp.Mul,
    "%": exp.Mod,
    "//": exp.IntDiv,
    "/": exp.Div,
    "||": exp.DPipe,
    "~~": exp.Like,
    "~~*": exp.ILike,
    "COMPARE_EQUAL": exp.EQ,
    "COMPARE_NOTEQUAL": exp.NEQ,
    "COMPARE_LESSTHAN": exp.LT,
    "COMPARE_GREATERTHAN": exp.GT,
    "COMPARE_LESSTHANOREQUALTO": exp.LTE,
    "COMPARE_GREATERTHANOREQUALTO": exp.GTE,
    "COMPARE_DISTINCT_FROM": exp.NullSafeNEQ,
    "COMPARE_NOT_DISTINCT_FROM": exp.NullSafeEQ,
    "CONJUNCTION_AND": exp.And,
    "CONJUNCTION_OR": exp.Or,
}
_COMPARISON = 4
#: Higher binds more tightly. An operator that is not here is always put in brackets.
_PRECEDENCE: dict[type[exp.Expr], int] = {
    **dict.fromkeys((*_BINARY.values(), exp.Between, exp.In, exp.Is), _COMPARISON),
    exp.Or: 1,
    exp.And: 2,
    exp.Not: 3,
    exp.DPipe: 5,
    **dict.fromkeys((exp.Add, exp.Sub), 6),
    **dict.fromkeys((exp.Mul, exp.Div, exp.IntDiv, exp.Mod), 7),
}
_OPERATOR_FUNCTIONS = {"ARRAY_CONSTRUCTOR": "list_value", "GROUPING_FUNCTION": "grouping"}


class ExpressionConverter:
    """Converts expressions, with one method for each of DuckDB's classes of node."""

    def query(self, node: Json) -> exp.Expr:
        raise NotImplementedError

    def expression(self, node: Json) -> exp.Expr:
        convert = getattr(self, f"_{node['class'].lower()}", None)
        if convert is None:
            return unparsed(
                GapCode.UNSUPPORTED_SYNTAX, f"an expression of class {node['class']} is not traced"
            )
        converted: exp.Expr = convert(node)
        return converted

    def expressions(self, nodes: list[Json] | None) -> list[exp.Expr]:
        return [self.expression(node) for node in nodes or ()]

    def item(self, node: Json) -> exp.Expr:
        return aliased(self.expression(node), node.get("alias"))

    def order(self, orders: list[Json] | None, this: exp.Expr | None = None) -> exp.Order | None:
        keys = [
            exp.Ordered(
                this=self.expression(key["expression"]),
                desc=key.get("type") == "DESCENDING" or None,
                nulls_first="FIRST" in key.get("null_order", ""),
            )
            for key in orders or ()
        ]
        return exp.Order(this=this, expressions=keys) if keys else None

    def value(self, value: Json) -> exp.Expr:
        held = value.get("value")
        if value.get("is_null"):
            return exp.Null()
        if isinstance(held, bool):
            return exp.Boolean(this=held)
        if isinstance(held, int | float):
            return exp.Literal.number(
                Decimal(str(held)).scaleb(-value["type"].get("type_info", {}).get("scale", 0))
            )
        if value["type"]["id"] == "LIST":  # The open end of a slice.
            return exp.Var(this="")
        if isinstance(held, dict):  # An integer of 128 bits.
            return exp.Literal.number(held.get("upper", 0) * 2**64 + held.get("lower", 0))
        return exp.Literal.string(held or "")

    def arguments(self, node: Json) -> list[exp.Expr]:
        given = [(a.get("name"), a["expression"]) for a in node.get("arguments", ())]
        given += ((None, child) for child in node.get("children", ()))
        given += ((None, node[key]) for key in ("offset_expr", "default_expr") if key in node)
        arguments = []
        for name, child in given:
            argument = self.expression(child)
            if name := name or child.get("alias"):
                argument = exp.PropertyEQ(this=identifier(name), expression=argument)
            arguments.append(argument)
        return arguments

    def _operand(self, node: Json) -> exp.Expr:
        return _bracketed(self.expression(node))

    def _column_ref(self, node: Json) -> exp.Expr:
        return column(node["column_names"])

    def _constant(self, node: Json) -> exp.Expr:
        if "value" in node:
            return self.value(node["value"])
        kind, text = node["literal"]["kind"], node["literal"].get("text", "")
        if kind == "NULL_LITERAL":
            return exp.Null()
        if kind == "BOOLEAN":
            return exp.Boolean(this=text.lower() == "true")
        if kind in ("INTEGER", "NUMERIC"):
            return exp.Literal(this=text.replace("_", ""), is_string=False)
        return exp.Literal.string(text)

    def _default(self, node: Json) -> exp.Expr:
        return exp.var("DEFAULT")

    def _type(self, node: Json) -> exp.Expr:
        return exp.var(_type_text(node))

    def _parameter(self, node: Json) -> exp.Expr:
        return exp.Placeholder(this=node["identifier"])

    def _positional_reference(self, node: Json) -> exp.Expr:
        return exp.PositionalColumn(this=exp.Literal.number(node["index"]))

    def _cast(self, node: Json) -> exp.Expr:
        text = _type_text(node["type_expr"]) if "type_expr" in node else _bound_type_text(node["cast_type"])
        to = exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=text)
        return (exp.TryCast if node.get("try_cast") else exp.Cast)(this=self.expression(node["child"]), to=to)

    def _collate(self, node: Json) -> exp.Expr:
        return exp.Collate(this=self._operand(node["child"]), expression=exp.var(node["collation"]))

    def _between(self, node: Json) -> exp.Expr:
        this, low, high = (self._operand(node[key]) for key in ("input", "lower", "upper"))
        return exp.Between(this=this, low=low, high=high)

    def _comparison(self, node: Json) -> exp.Expr:
        return _binary(node["type"], self.expression(node["left"]), self.expression(node["right"]))

    def _conjunction(self, node: Json) -> exp.Expr:
        return reduce(partial(_binary, node["type"]), self.expressions(node["children"]))

    def _case(self, node: Json) -> exp.Expr:
        branches = [
            exp.If(this=self.expression(check["when_expr"]), true=self.expression(check["then_expr"]))
            for check in node["case_checks"]
        ]
        subject = self.expression(node["case_expr"]) if "case_expr" in node else None
        return exp.Case(this=subject, ifs=branches, default=self.expression(node["else_expr"]))

    def _operator(self, node: Json) -> exp.Expr:
        kind = node["type"]
        children = self.expressions(node.get("children"))
        first, others = _bracketed(children[0]) if children else exp.Null(), children[1:]
        if kind == "OPERATOR_NOT":
            return exp.Not(this=first)
        if kind in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "COMPARE_IN", "COMPARE_NOT_IN"):
            test = (
                exp.In(this=first, expressions=others)
                if others
                else exp.Is(this=first, expression=exp.Null())
            )
            return exp.Not(this=test) if "NOT" in kind else test
        if kind == "ARRAY_EXTRACT":
            return exp.Bracket(this=first, expressions=others, offset=1)
        if kind == "ARRAY_SLICE":
            bounds = dict(zip(("this", "expression", "step"), others, strict=False))
            return exp.Bracket(this=first, expressions=[exp.Slice(**bounds)], offset=1)
        if kind == "STRUCT_EXTRACT":
            return dotted(exp.Paren(this=children[0]), [others[0].name])
        if kind == "OPERATOR_UNPACK":
            return exp.Columns(this=children[0], unpack=True)
        name = _OPERATOR_FUNCTIONS.get(kind, kind.removeprefix("OPERATOR_").lower())
        return exp.Anonymous(this=name, expressions=children)

    def _function(self, node: Json) -> exp.Expr:
        name = node["function_name"]
        arguments = self.arguments(node)
        if name in _BINARY and len(arguments) == 2:
            return _binary(name, *arguments)
        if name == "-" and len(arguments) == 1:
            return exp.Neg(this=_bracketed(arguments[0]))
        if name == "->>" and len(arguments) == 2:
            return exp.JSONExtractScalar(this=_bracketed(arguments[0]), expression=_bracketed(arguments[1]))
        if name == "if" and len(arguments) == 3:
            return exp.If(this=arguments[0], true=arguments[1], false=arguments[2])
        if name == "count_star":
            name, arguments = "count", [exp.Star()]
        if node.get("distinct") and arguments:
            arguments[0] = exp.Distinct(expressions=arguments[:1])
        if orders := node.get("arg_orders") or node.get("order_bys", {}).get("orders"):
            arguments += filter(None, [self.order(orders, arguments.pop() if arguments else None)])
        call: exp.Expr = exp.Anonymous(
            this=name if name.isidentifier() else identifier(name), expressions=arguments
        )
        if (schema := qualifier(node, "schema", "catalog")) and schema != ["main"]:
            call = exp.Dot(this=column(schema), expression=call)
        if condition := node.get("filter") or node.get("filter_expr"):
            call = exp.Filter(this=call, expression=exp.Where(this=self.expression(condition)))
        return call

    def _window(self, node: Json) -> exp.Expr:
        call = (
            exp.IgnoreNulls(this=self._function(node)) if node.get("ignore_nulls") else self._function(node)
        )
        window = exp.Window(this=call, over="OVER", order=self.order(node.get("orders")))
        window.set("partition_by", self.expressions(node.get("partitions")))
        if (node["start"], node["end"]) != ("UNBOUNDED_PRECEDING", "CURRENT_ROW_RANGE"):
            units = {*node["start"].split("_"), *node["end"].split("_")} & {"RANGE", "GROUPS"}
            spec = exp.WindowSpec(kind=min(units, default="ROWS"))
            for end in ("start", "end"):
                word, side = node[end].split("_")[:2]
                spec.set(end, self.expression(node[f"{end}_expr"]) if f"{end}_expr" in node else word)
                spec.set(f"{end}_side", side)
            window.set("spec", spec)
        return window

    def _lambda(self, node: Json) -> exp.Expr:
        left, body = self.expression(node["lhs"]), self.expression(node["expr"])
        names = left.expressions if isinstance(left, exp.Anonymous) and left.name == "row" else [left]
        if all(isinstance(name, exp.Column) and not name.table for name in names):
            return exp.Lambda(this=body, expressions=[name.this for name in names])
        return exp.JSONExtract(this=_bracketed(left), expression=_bracketed(body))

    def _subquery(self, node: Json) -> exp.Expr:
        query = self.query(node["subquery"]["node"])
        if node["subquery_type"] in ("EXISTS", "NOT_EXISTS"):
            return exp.Exists(this=query)
        subquery = exp.Subquery(this=query)
        if "child" not in node:
            return subquery
        return _BINARY[node["comparison_type"]](
            this=self._operand(node["child"]), expression=exp.Any(this=subquery)
        )

    def _star(self, node: Json) -> exp.Expr:
        if "expr" in node:
            return exp.Columns(this=self.expression(node["expr"]))
        excluded = [[name] for name in node.get("exclude_list", ())]
        excluded += (list(_column_parts(name)) for name in node.get("qualified_exclude_list", ()))
        star: exp.Expr = exp.Star(
            except_=list(map(column, excluded)),
            replace=[
                aliased(self.expression(one["value"]), one["key"]) for one in node.get("replace_list", ())
            ],
            rename=[
                aliased(column(list(_column_parts(one["key"]))), one["value"])
                for one in node.get("rename_list", ())
            ],
        )
        if name := node.get("relation_name"):
            star = exp.Column(this=star, table=identifier(name))
        return exp.Columns(this=star) if node.get("columns") else star


def qualifier(node: Json, schema: str, catalog: str) -> list[str]:
    """The parts before a table's or a function's name."""
    if path := node.get("qualified_name", {}).get("path"):
        return list(filter(None, path[:-1]))
    return [node[key] for key in (catalog, schema) if node.get(key)]


def _column_parts(name: Json) -> Iterator[str]:
    return (name[key] for key in ("catalog", "schema", "table", "column") if name.get(key))


def _binary(operator: str, left: exp.Expr, right: exp.Expr) -> exp.Expr:
    """With only the brackets that are needed, so that it reads as it does when sqlglot has parsed it."""
    kind = _BINARY[operator]
    own = _PRECEDENCE[kind]
    chains = own != _COMPARISON and _PRECEDENCE.get(type(left)) == own
    return kind(
        this=left if chains or _PRECEDENCE.get(type(left), 0) > own else _bracketed(left),
        expression=right if _PRECEDENCE.get(type(right), 0) > own else _bracketed(right),
    )


def _bracketed(node: exp.Expr) -> exp.Expr:
    loose = isinstance(node, exp.Binary | exp.Predicate | exp.Not | exp.Lambda) and not isinstance(
        node, exp.Dot
    )
    return exp.Paren(this=node) if loose else node


def _type_text(node: Json) -> str:
    """A type as 2.0 serializes it: as written."""
    if node["class"] != "TYPE":
        constant = node.get("literal", {})
        return (
            literal(constant.get("text", ""))
            if constant.get("kind") == "STRING"
            else str(constant.get("text", ""))
        )
    name = node["type_name"].upper()
    inner = [
        f"{quote(child['alias'])} {_type_text(child)}" if child.get("alias") else _type_text(child)
        for child in node.get("children", ())
    ]
    if name in ("LIST", "ARRAY") and inner:
        return f"{inner[0]}[{''.join(inner[1:])}]"
    return f"{name}({', '.join(inner)})" if inner else name


def _bound_type_text(type_: Json) -> str:
    """A type as 1.5 serializes it."""
    name, info = type_["id"], type_.get("type_info", {})
    if name in ("LIST", "ARRAY"):
        return f"{_bound_type_text(info['child_type'])}[{info.get('size', '')}]"
    if name == "MAP":
        key, value = info["child_type"]["type_info"]["child_types"]
        return f"MAP({_bound_type_text(key['second'])}, {_bound_type_text(value['second'])})"
    if name == "STRUCT":
        members = (
            f"{quote(child['first'])} {_bound_type_text(child['second'])}" for child in info["child_types"]
        )
        return f"STRUCT({', '.join(members)})"
    if name == "DECIMAL" and info:
        return f"DECIMAL({info['width']}, {info.get('scale', 0)})"
    return str(info.get("user_type_name") or info.get("name") or name)
