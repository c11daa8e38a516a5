"""Rows that Python code takes apart or puts together, as the program's text shows them.

In `for row in df.itertuples()`, `row.price` is one column of `df`. In `DataFrame([(a, b) for ...])`, the
second column is made of `b` alone. This module finds such expressions, and `provenance` evaluates them.
"""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator

from lineage_db.frames.source import Source
from lineage_db.frames.trace import LostError
from lineage_db.frames.values import Field, Path


def loop_item(source: Source, node: ast.AST) -> tuple[ast.expr, Path] | None:
    """If an expression is a part of a loop's item: what the loop runs over, and the path to that part."""
    match node:
        case ast.Subscript(ast.Name() as name, ast.Constant(key)):
            steps: Path = (key,)
        case ast.Attribute(ast.Name() as name, attribute):
            steps = (f".{attribute}",)
        case ast.Name() as name:
            steps = ()
        case _:
            return None
    bindings = source.bindings(name)
    loop = bindings[0].node if len(bindings) == 1 else None
    if not isinstance(loop, ast.For | ast.comprehension) or (steps and source.is_changed_elsewhere(name)):
        return None
    paths = list(_paths(loop.target, name.id))
    return (loop.iter, paths[0] + steps) if len(paths) == 1 else None


def _paths(target: ast.expr, name: str) -> Iterator[Path]:
    if isinstance(target, ast.Name) and target.id == name:
        yield ()
    elif isinstance(target, ast.Tuple | ast.List) and not _has_star(target.elts):
        for position, part in enumerate(target.elts):
            yield from ((position, *path) for path in _paths(part, name))


def _has_star(parts: list[ast.expr]) -> bool:
    return any(isinstance(part, ast.Starred) for part in parts)


class Column:
    """The expressions behind one column of a list of rows. It is lost if the text does not show them all."""

    def __init__(self, source: Source, rows: ast.expr, field: Field) -> None:
        self._source, self._field = source, field
        self.values: list[ast.expr] = []
        #: What decides how many rows there are: the items of loops, and the tests of comprehensions.
        self.items: list[ast.expr] = []
        self.tests: list[ast.expr] = []
        #: The calls of `append`.
        self.appends: list[ast.Call] = []
        #: The calls that give whole rows, such as `to_dicts`.
        self.calls: list[ast.Call] = []
        self._add_rows(rows)

    def _add_rows(self, rows: ast.expr) -> None:
        match rows:
            case ast.List(parts) | ast.Tuple(parts):
                for row in parts:
                    self._add_row(row)
            case ast.ListComp(row, clauses) | ast.GeneratorExp(row, clauses):
                self.items += (clause.iter for clause in clauses)
                self.tests += (test for clause in clauses for test in clause.ifs)
                self._add_row(row)
            case ast.Call(ast.Name("list"), [inner]):
                self._add_rows(inner)
            case ast.Call(ast.Name("zip"), parts):
                self.items += parts
                self._add_row(ast.Tuple(parts))
            case ast.Call() if self._source.parents[rows].__class__ is not ast.Assign:
                self.calls.append(rows)
            case ast.Name():
                self._add_variable(rows)
            case _:
                raise LostError

    def _add_variable(self, name: ast.Name) -> None:
        source, bindings = self._source, self._source.bindings(name)
        if not bindings or not all(use is name or _only_grows(source, use) for use in source.uses(name)):
            raise LostError  # a row may be changed under another name
        match bindings[0].node:
            case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
                self._add_rows(value)
            case _:
                raise LostError
        for binding in bindings[1:]:
            match binding.node:
                case ast.Call(ast.Attribute(ast.Name(), "append"), [row]) as call:
                    self.appends.append(call)
                    self.items += (each.iter for each in source.around(call) if isinstance(each, ast.For))
                    self._add_row(row)
                case _:
                    raise LostError

    def _add_row(self, row: ast.expr) -> None:
        name, position = self._field
        found: dict[Hashable, ast.expr]
        match row:
            case ast.Dict(keys, parts) if all(isinstance(key, ast.Constant) for key in keys):
                found = {key.value: part for key, part in zip(keys, parts, strict=True)}  # type: ignore[union-attr]
            case ast.Call(ast.Name("dict"), [], keywords) if all(each.arg for each in keywords):
                found = {each.arg: each.value for each in keywords}
            case ast.Tuple(parts) | ast.List(parts) if position is not None and not _has_star(parts):
                found = {name: parts[position]} if position < len(parts) else {}
            case _:
                raise LostError
        if name in found:
            self.values.append(found[name])


def _only_grows(source: Source, use: ast.Name) -> bool:
    match source.parents[use]:
        case ast.Attribute(_, "append") | ast.Call(ast.Name("len" | "print")) | ast.If() | ast.UnaryOp():
            return True
    return False
