"""Rules for `query` and `eval`, whose expressions are text."""

from __future__ import annotations

import ast
import re

from lineage_db.algebra import Cell
from lineage_db.frames import stack, values
from lineage_db.frames.calls import Call
from lineage_db.frames.pandas.views import FRAME, View
from lineage_db.frames.trace import NOTHING, LostError, Trace, merged
from lineage_db.model import Subtype

#: A string, a name in backticks, or a variable.
_SPECIAL = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`((?:[^`]|``)*)`|@(?=\w)""")
_VARIABLE, _QUOTED = "_variable_", "_quoted_"


class _Text:
    """An expression as Python's parser can read it."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._quoted: list[str] = []
        lines = (line.strip() for line in _SPECIAL.sub(self._plain, call["expr"]).splitlines())
        self.statements = ast.parse("\n".join(lines)).body
        #: The columns that earlier lines have assigned.
        self.assigned: dict[str, Cell] = {}

    def _plain(self, match: re.Match[str]) -> str:
        if match[2] is None:
            return match[1] or _VARIABLE
        self._quoted.append(match[2].replace("``", "`"))
        return f"{_QUOTED}{len(self._quoted) - 1}"

    def label(self, name: str) -> str:
        return self._quoted[int(name.removeprefix(_QUOTED))] if name.startswith(_QUOTED) else name

    def trace(self, expression: ast.expr) -> Trace:
        functions = {node.func for node in ast.walk(expression) if isinstance(node, ast.Call)}
        parents = {node.value: node for node in ast.walk(expression) if isinstance(node, ast.Attribute)}
        parts = []
        for node in ast.walk(expression):
            if isinstance(node, ast.Name) and node.id.startswith(_VARIABLE):
                parts.append(self._variable(node.id.removeprefix(_VARIABLE), parents.get(node)))
            elif isinstance(node, ast.Name) and node not in functions:
                parts.append(Trace((self._column(self.label(node.id)),)))
        # A part of the text may itself be a value, put there by an f-string.
        trace = merged([*parts, self._call.trace(self._call["expr"])])
        return trace if isinstance(expression, ast.Name) else trace.through(Subtype.TRANSFORMATION)

    def _column(self, label: str) -> Cell:
        this: View = self._call.before
        if label in self.assigned:
            return self.assigned[label]
        if this.position(label) is None and label in ("index", "inf", "Inf"):
            return this.index if label == "index" else NOTHING.cell
        return this.column(label)

    def _variable(self, name: str, attribute: ast.Attribute | None) -> Trace:
        call = self._call
        if (
            call["local_dict"] is not None
            or call["global_dict"] is not None
            or call["resolvers"]
            or call["level"]
        ):
            raise LostError("its variables are not known")
        value = stack.variable(call.caller, name)
        if values.is_frame(value) or callable(value):
            trace = call.trace(value)
            if len(trace.cells) > 1 and attribute is not None:
                return trace.with_cells([View(value, trace).column(attribute.attr)])
            return trace
        return values.named(value, name, call.caller, call.describe)


@FRAME.on("query")
def _query(call: Call) -> Trace:
    text = _Text(call)
    (statement,) = text.statements
    assert isinstance(statement, ast.Expr)
    return call.before.trace.steered_by(text.trace(statement.value), Subtype.FILTER)  # type: ignore[no-any-return]


@FRAME.on("eval")
def _eval(call: Call) -> Trace:
    this: View = call.before
    text, trace = _Text(call), this.trace
    for statement in text.statements:
        assert isinstance(statement, ast.Expr | ast.Assign)
        value = text.trace(statement.value)
        trace = trace.reading(value)
        if isinstance(statement, ast.Expr):
            return trace.with_cells([value.cell]).positional()
        (target,) = statement.targets
        assert isinstance(target, ast.Name)
        text.assigned[text.label(target.id)] = value.cell
    names = call.result.columns.tolist()
    return trace.with_cells(
        text.assigned[name] if name in text.assigned else this.column(name) for name in names
    )
