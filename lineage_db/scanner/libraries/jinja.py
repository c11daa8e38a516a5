"""Jinja templates. Jinja only parses them; their expressions are followed like Python's, and never run."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, reduce
from typing import Any

from lineage_db.scanner.libraries.context import ScanContext
from lineage_db.scanner.python import operations
from lineage_db.scanner.python.objects import VariableScope
from lineage_db.scanner.python.values import DECLINED, Arguments, Native, Symbol, is_known, text

_OUTPUT = " output"
_OPERATORS: dict[str, type[ast.AST]] = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "//": ast.FloorDiv,
    "%": ast.Mod,
    "**": ast.Pow,
    "eq": ast.Eq,
    "ne": ast.NotEq,
    "lt": ast.Lt,
    "lteq": ast.LtE,
    "gt": ast.Gt,
    "gteq": ast.GtE,
    "in": ast.In,
    "notin": ast.NotIn,
}
_METHOD_FILTERS = {name: name for name in ("lower", "upper", "replace", "title", "items")} | {"trim": "strip"}
_FUNCTION_FILTERS = {"length": "len", "count": "len", "int": "int", "list": "list", "sort": "sorted"}
_DATE_FILTERS = ("ds", "ds_nodash", "ts", "ts_nodash")


def render(
    scan: ScanContext, template: str, variables: Mapping[str, Any], folders: Sequence[str] = ()
) -> Any:
    """Text with placeholders; alternatives, where a condition is not known; or None, with a diagnostic."""
    if "{{" not in template and "{%" not in template and "{#" not in template:
        return template
    try:
        from jinja2 import TemplateSyntaxError
    except ImportError:
        return scan.report("E_MISSING_EXTRA", "templates need Jinja: pip install 'lineage-db[scan]'")
    try:
        tree = _parse(template)
        with _scope(scan, dict(variables)):
            return _Renderer(scan, folders).capture(tree.body, {})
    except TemplateSyntaxError as error:
        return scan.report("W_TEMPLATE", f"not a valid template, at its line {error.lineno}: {error.message}")


def call(scan: ScanContext, function: Symbol, call: Arguments) -> Any:
    """`jinja2.Template(text).render(...)`, and the same through an Environment."""
    made = function.parent
    if (
        function.name != "render"
        or function.root != "jinja2"
        or not (made and made.arguments and made.parent)
    ):
        return DECLINED
    template = made.arguments.get(0)
    if made.parent.name == "get_template":
        file = scan.repository.find(text(template), [posixpath.dirname(scan.at.file)])
        template = file and scan.source(file)
    variables = {**(call.args[0] if call.args and isinstance(call.args[0], dict) else {}), **call.kwargs}
    return render(scan, template, variables) or Symbol("sql") if isinstance(template, str) else DECLINED


@lru_cache(maxsize=1)
def _environment() -> Any:
    from jinja2 import Environment

    return Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])


@lru_cache(maxsize=256)
def _parse(template: str) -> Any:
    return _environment().parse(template)


@contextmanager
def _scope(
    scan: ScanContext, variables: dict[str, Any], parent: VariableScope | None = None
) -> Iterator[None]:
    machine = scan.machine
    outer, machine.scope = machine.scope, VariableScope(machine.scope.file, parent, variables)
    try:
        yield
    finally:
        machine.scope = outer


class _Renderer:
    """One rendering of a template, with a method for each kind of node."""

    def __init__(self, scan: ScanContext, folders: Sequence[str]) -> None:
        self._scan = scan
        self._machine = scan.machine
        self._folders = folders

    def capture(
        self, nodes: list[Any], variables: dict[str, Any], parent: VariableScope | None = None
    ) -> Any:
        variables[_OUTPUT] = ""
        with _scope(self._scan, variables, parent or self._machine.scope):
            self._run(nodes)
        return variables[_OUTPUT]

    def _run(self, nodes: list[Any]) -> None:
        for node in nodes:
            self._machine.step()
            self._value(node)

    def _value(self, node: Any) -> Any:
        if node is None:
            return None
        if handler := getattr(self, "_" + type(node).__name__, None):
            return handler(node)
        if getattr(node, "operator", None) in _OPERATORS and hasattr(node, "left"):
            operands = self._value(node.left), self._value(node.right)
            return operations.binary(self._machine, _OPERATORS[node.operator], *operands)
        if hasattr(node, "body"):
            return self._run(node.body)
        return self._value(node.node) if hasattr(node, "node") else Symbol("value")

    def _emit(self, value: Any) -> None:
        self._machine.bind(
            _OUTPUT, operations.binary(self._machine, ast.Add, self._machine.lookup(_OUTPUT), value)
        )

    def _bind(self, target: Any, value: Any) -> None:
        if hasattr(target, "items"):
            for part, member in zip(target.items, operations.elements(value), strict=False):
                self._bind(part, member)
        else:
            self._machine.bind(target.name, value)

    def _arguments(self, node: Any) -> Arguments:
        return Arguments(
            [self._value(each) for each in node.args],
            {each.key: self._value(each.value) for each in node.kwargs},
        )

    def _loaded(self, node: Any) -> dict[str, Any]:
        """The variables that another template sets, among them its output."""
        name = text(self._value(node.template))
        file = self._scan.repository.find(name, self._folders)
        source = file and self._scan.source(file)
        if source is None:
            self._scan.report("W_FILE_NOT_FOUND", f"the template {name} is not among the scanned files")
        variables: dict[str, Any] = {}
        self.capture(_parse(source or "").body, variables)
        return variables

    def _Output(self, node: Any) -> None:
        for part in node.nodes:
            self._emit(self._value(part))

    def _If(self, node: Any, position: int = 0) -> None:
        branches = [node, *node.elif_]
        if position == len(branches):
            self._run(node.else_)
            return
        branch = branches[position]
        self._machine.decide(
            self._value(branch.test), lambda: self._run(branch.body), lambda: self._If(node, position + 1)
        )

    def _For(self, node: Any) -> None:
        members = []
        for member in operations.elements(self._value(node.iter)):
            self._bind(node.target, member)
            if node.test is None or operations.truth(self._value(node.test)) is not False:
                members.append(member)
        for index, member in enumerate(members):
            self._bind(node.target, member)
            loop = {
                "index": index + 1,
                "index0": index,
                "first": index == 0,
                "last": index == len(members) - 1,
            }
            self._emit(self.capture(node.body, {"loop": loop}))
        self._run([] if members else node.else_)

    def _Assign(self, node: Any) -> None:
        self._bind(node.target, self._value(node.node))

    def _AssignBlock(self, node: Any) -> None:
        self._bind(node.target, self.capture(node.body, {}))

    def _With(self, node: Any) -> None:
        for target, value in zip(node.targets, node.values, strict=True):
            self._bind(target, self._value(value))
        self._run(node.body)

    def _Macro(self, node: Any) -> None:
        names, scope = [each.name for each in node.args], self._machine.scope
        defaults = dict(zip(reversed(names), map(self._value, reversed(node.defaults)), strict=False))

        def expand(call: Arguments) -> Any:
            return self.capture(
                node.body, defaults | dict(zip(names, call.args, strict=False)) | call.kwargs, scope
            )

        self._machine.bind(node.name, Native(expand))

    def _Include(self, node: Any) -> None:
        self._emit(self._loaded(node)[_OUTPUT])

    def _Extends(self, node: Any) -> None:
        self._scan.report("W_TEMPLATE", "template inheritance is not followed")

    def _Import(self, node: Any) -> None:
        self._machine.bind(node.target, self._loaded(node))

    def _FromImport(self, node: Any) -> None:
        variables = self._loaded(node)
        for each in node.names:
            name, alias = each if isinstance(each, tuple) else (each, each)
            self._machine.bind(alias, variables.get(name, Symbol(name)))

    def _TemplateData(self, node: Any) -> Any:
        return node.data

    def _Const(self, node: Any) -> Any:
        return node.value

    def _Name(self, node: Any) -> Any:
        return self._machine.lookup(node.name)

    def _List(self, node: Any) -> Any:
        return [self._value(each) for each in node.items]

    _Tuple = _List

    def _Dict(self, node: Any) -> Any:
        return {text(self._value(pair.key)): self._value(pair.value) for pair in node.items}

    def _Getattr(self, node: Any) -> Any:
        owner = self._value(node.node)
        return (operations.item if isinstance(owner, dict) else operations.attribute)(
            self._machine, owner, node.attr
        )

    def _Getitem(self, node: Any) -> Any:
        return operations.item(self._machine, self._value(node.node), self._value(node.arg))

    def _Slice(self, node: Any) -> Any:
        return slice(self._value(node.start), self._value(node.stop), self._value(node.step))

    def _Neg(self, node: Any) -> Any:
        return operations.binary(self._machine, ast.Sub, 0, self._value(node.node))

    def _Not(self, node: Any) -> Any:
        return operations.negate(self._value(node.node))

    def _And(self, node: Any) -> Any:
        left = self._value(node.left)
        return self._machine.decide(left, lambda: self._value(node.right), lambda: left)

    def _Or(self, node: Any) -> Any:
        left = self._value(node.left)
        return self._machine.decide(left, lambda: left, lambda: self._value(node.right))

    def _CondExpr(self, node: Any) -> Any:
        sides = lambda: self._value(node.expr1), lambda: self._value(node.expr2) or ""
        return self._machine.decide(self._value(node.test), *sides)

    def _Concat(self, node: Any) -> Any:
        return reduce(
            lambda one, each: operations.binary(self._machine, ast.Add, one, self._value(each)),
            node.nodes,
            "",
        )

    def _Compare(self, node: Any) -> Any:
        operand = node.ops[0]
        return operations.binary(
            self._machine, _OPERATORS[operand.op], self._value(node.expr), self._value(operand.expr)
        )

    def _Test(self, node: Any) -> Any:
        value = self._value(node.node)
        answers = {
            "defined": True,
            "undefined": False,
            "none": value is None,
            "string": isinstance(value, str),
        }
        return answers[node.name] if node.name in answers and is_known(value) else Symbol(node.name)

    def _Call(self, node: Any) -> Any:
        if not hasattr(node.node, "attr"):
            return self._machine.call(self._value(node.node), self._arguments(node))
        owner, name = self._value(node.node.node), node.node.attr
        if isinstance(owner, dict) and isinstance(owner.get(name), Native):
            return owner[name].call(self._arguments(node))
        return self._machine.invoke(owner, name, self._arguments(node))

    def _Filter(self, node: Any) -> Any:
        machine, name, value, call = self._machine, node.name, self._value(node.node), self._arguments(node)
        if name in _METHOD_FILTERS and not (isinstance(value, Symbol) and name != "replace"):
            return machine.invoke(value, _METHOD_FILTERS[name], call)
        if name in _FUNCTION_FILTERS:
            return machine.call(machine.lookup(_FUNCTION_FILTERS[name]), Arguments([value]))
        if name == "join":
            return machine.invoke(call.get(0, "d", default=""), "join", Arguments([value]))
        if name in ("default", "d", "string", "safe", "indent", *_METHOD_FILTERS):
            return call.get(0) if value is None else value
        if (
            name in _DATE_FILTERS
            and isinstance(value, Symbol)
            and value.path in ("logical_date", "execution_date")
        ):
            return Symbol(name)
        return machine.call(machine.lookup(name), Arguments([value, *call.args], call.kwargs))
