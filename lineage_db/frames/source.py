"""The text of the user's program: which expression an instruction belongs to, and what sets each name."""

from __future__ import annotations

import ast
import linecache
import opcode
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any, NamedTuple

from lineage_db.frames import values
from lineage_db.frames.trace import LostError

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
_SCOPES = (*FUNCTIONS, *COMPREHENSIONS, ast.Module)
_MUTATORS = frozenset(
    ("append", "extend", "insert", "add", "update", "setdefault", "remove", "discard", "pop", "sort", "fill")
)
_WRITING_INTO = frozenset(("copyto", "put", "putmask", "place", "at", "heappush", "insort"))
_ITERATING = (opcode.opmap["GET_ITER"], opcode.opmap["FOR_ITER"])
_LONGEST = 20_000
#: By file, the script's code that its text was last checked for.
_checked: dict[str, CodeType] = {}


class Binding(NamedTuple):
    """A place that gives a name its value, or changes that value."""

    #: The statement, parameter or comprehension clause.
    node: Any
    #: The expressions that the value is made of; None if they are not known.
    inputs: tuple[ast.expr, ...] | None
    #: It leaves nothing of the value before.
    replaces: bool = True
    #: The name gets only a part of its input, as the target of a loop does.
    picks: bool = False


class Source:
    """One file, or one cell of a notebook."""

    def __init__(self, filename: str, text: str) -> None:
        self.filename = filename
        self.tree = compile(text, filename, "exec", ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        self.parents: dict[Any, Any] = {}
        self._by_end: dict[tuple[int, int], list[Any]] = defaultdict(list)
        self._bindings: dict[tuple[Any, str], list[Binding]] = defaultdict(list)
        #: What is assigned to attributes, by their name, whatever the object.
        self.attributes: dict[str, list[Binding]] = defaultdict(list)
        self.calls: list[ast.Call] = []
        self._uses: dict[str, list[ast.Name]] = defaultdict(list)
        self._sites: dict[Any, values.Site] = {}
        self._nodes: dict[tuple[CodeType, int], Any] = {}
        self._stand_ins: dict[tuple[Any, str], ast.Name] = {}
        nodes: list[Any] = list(ast.walk(self.tree))
        for node in nodes:
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            if isinstance(node, ast.expr | ast.AugAssign | ast.For):
                self._by_end[node.end_lineno or 0, node.end_col_offset or 0].append(node)
        self.functions = [node for node in nodes if isinstance(node, FUNCTIONS)]
        self._outer = {
            (self.scope_of(node), name)
            for node in nodes
            if isinstance(node, ast.Global | ast.Nonlocal)
            for name in node.names
        }
        changes = [change for node in nodes for change in self._read(node)]
        self._homes: dict[ast.Name, Any] = {}
        self._reaching: dict[ast.Name, list[Binding]] = {}
        for name, binding in changes:
            self._bindings[self.home(name), name.id].append(binding)
        #: The names of the functions that write to one of their parameters.
        self._changing_functions = {
            getattr(scope, "name", "")
            for (scope, _), found in self._bindings.items()
            if isinstance(found[0].node, ast.arg) and not all(each.replaces for each in found)
        }

    def node_at(self, code: CodeType, offset: int) -> Any:
        """The expression that an instruction evaluates; None if there is none."""
        if (code, offset) not in self._nodes:
            node = self.node_in(next(islice(code.co_positions(), offset // 2, None)))
            is_iterating = sys.version_info < (3, 13) and code.co_code[offset] in _ITERATING
            self._nodes[code, offset] = _items_of(node) if is_iterating else node
        return self._nodes[code, offset]

    def node_in(self, position: Any) -> Any:
        line, end_line, column, end_column = position
        found = self._by_end.get((end_line, end_column), ())
        exact = [node for node in found if (node.lineno, node.col_offset) == (line, column)]
        # In a chain that spans lines, Python lets a method's call begin at the method's name.
        chained = [
            node for node in found if isinstance(node, ast.Call | ast.Attribute) and node.lineno < line
        ]
        return next(iter(exact or chained), None)

    def site(self, node: ast.AST) -> values.Site | None:
        for new in values.UNPLACED.pop(self.filename, ()):
            self._sites[self.node_at(new.code, new.offset)] = new
        site = self._sites.get(node)
        if site is not None and site.method is not None:
            called = node.func if isinstance(node, ast.Call) else node
            name = "column" if isinstance(node, ast.Subscript) else getattr(called, "attr", None)
            return site if site.method == (name or getattr(called, "id", None)) else None
        return site

    def variable_at(self, node: Any, name: str) -> ast.Name:
        """A stand-in for a variable that is named only in a string of this call."""
        if (node, name) not in self._stand_ins:
            stand_in = self._stand_ins[node, name] = ast.copy_location(ast.Name(name), node)
            self.parents[stand_in] = node
        return self._stand_ins[node, name]

    def uses(self, name: ast.Name) -> list[ast.Name]:
        """The places that read the same variable."""
        home = self.home(name)
        return [use for use in self._uses[name.id] if self.home(use) is home]

    def is_changed_elsewhere(self, name: ast.Name) -> bool:
        """Whether a variable's object may be written to under another name."""
        for use in self.uses(name):
            parent = self.parents[use]
            if isinstance(parent, ast.Assign) and any(self.is_changed(each) for each in parent.targets):
                return True
            if isinstance(parent, ast.keyword) and parent.arg == "out":
                return True
            call = self.parents[parent] if isinstance(parent, ast.keyword) else parent
            if isinstance(call, ast.Call) and use is not call.func:
                callee = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
                if callee in _WRITING_INTO or callee in self._changing_functions:
                    return True
        return False

    def is_changed(self, target: ast.expr) -> bool:
        """Whether the text writes into the object of this variable."""
        if not isinstance(target, ast.Name):
            return False
        return not all(binding.replaces for binding in self._bindings.get((self.home(target), target.id), ()))

    def around(self, node: Any) -> Iterator[Any]:
        """The nodes that hold a node, innermost first."""
        while (node := self.parents.get(node)) is not None:
            yield node

    def scope_of(self, node: Any) -> Any:
        return next(outer for outer in self.around(node) if isinstance(outer, _SCOPES))

    def home(self, name: ast.Name) -> Any:
        """The scope that a name belongs to."""
        if name not in self._homes:
            scopes = (each for each in self.around(name) if (each, name.id) in self._bindings)
            self._homes[name] = next(scopes, self.tree)
        return self._homes[name]

    def bindings(self, name: ast.Name) -> list[Binding]:
        """The places that may have made a name's value where it is read."""
        if name not in self._reaching:
            self._reaching[name] = self._find_bindings(name)
        return self._reaching[name]

    def _find_bindings(self, name: ast.Name) -> list[Binding]:
        home = self.home(name)
        found = sorted(self._bindings.get((home, name.id), ()), key=lambda binding: _end(binding.node))
        holders = list(self.around(name))
        if next(each for each in holders if isinstance(each, (*FUNCTIONS, ast.Module))) is not home:
            return found
        start = name.lineno, name.col_offset
        earlier = [binding for binding in found if _end(binding.node) <= start]
        for position, binding in reversed(list(enumerate(earlier))):
            if binding.replaces and self._always_precedes(binding.node, holders):
                outer = {binding.node, *self.around(binding.node)}
                loops = {each for each in holders if isinstance(each, LOOPS) and each not in outer}
                later = (
                    each
                    for each in found
                    if each not in earlier[position:]
                    and (loops.intersection(self.around(each.node)) or self.scope_of(each.node) is not home)
                )
                return [*earlier[position:], *later]
        return found

    def is_in_function(self, node: ast.AST) -> bool:
        return any(isinstance(outer, FUNCTIONS) for outer in self.around(node))

    def is_open_global(self, name: ast.Name) -> bool:
        """Whether a name may have its value from outside this text, as from another cell of a notebook."""
        if self.home(name) is not self.tree:
            return False
        holders, start = list(self.around(name)), (name.lineno, name.col_offset)
        return self.is_in_function(name) or not any(
            each.replaces and _end(each.node) <= start and self._always_precedes(each.node, holders)
            for each in self.bindings(name)
        )

    def final_bindings(self, name: str) -> list[Binding]:
        """The places that have made a global's value once the whole text has run."""
        found = sorted(self._bindings.get((self.tree, name), ()), key=lambda binding: _end(binding.node))
        for position, binding in reversed(list(enumerate(found))):
            if binding.replaces and self.parents[binding.node] is self.tree:
                return found[position:]
        if found:
            raise LostError
        return []

    def _always_precedes(self, node: Any, holders: list[Any]) -> bool:
        if isinstance(node, ast.arg) or node in holders:
            return True
        parent = self.parents[node]
        blocks = (getattr(parent, part, None) for part in ("body", "orelse", "finalbody"))
        block = next((block for block in blocks if isinstance(block, list) and node in block), ())
        return any(holder in block for holder in holders)

    def _read(self, node: Any) -> Iterator[tuple[ast.Name, Binding]]:
        """Note the names that a node binds, and yield the changes to names that another scope may own."""
        match node:
            case ast.Name(name, ast.Load()):
                self._uses[name].append(node)
            case ast.Assign(targets, value):
                for target in targets:
                    yield from self._assign(target, Binding(node, (value,)))
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                yield from self._assign(target, Binding(node, (value,)))
            case ast.AugAssign(target, _, value):
                yield from self._assign(target, Binding(node, (value,), replaces=False))
            case ast.For(target, source) | ast.AsyncFor(target, source) | ast.comprehension(target, source):
                yield from self._assign(target, Binding(node, (source,), picks=True))
            case ast.withitem(source, ast.expr() as target):
                yield from self._assign(target, Binding(target, (source,)))
            case ast.arg(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                self._bindings[self.scope_of(node), name].append(Binding(node, None))
            case ast.MatchAs(_, str(name)) | ast.MatchStar(str(name)):
                self._bindings[self.scope_of(node), name].append(Binding(node, None, replaces=False))
            case ast.alias(name, alias):
                self._bindings[self.scope_of(node), alias or name.partition(".")[0]].append(
                    Binding(node, None)
                )
            case ast.Call(function, args, keywords):
                self.calls.append(node)
                if isinstance(function, ast.Attribute) and function.attr in _MUTATORS:
                    inputs = (*args, *(keyword.value for keyword in keywords))
                    yield from self._change(function.value, Binding(node, inputs, replaces=False))

    def _assign(self, target: ast.expr, binding: Binding) -> Iterator[tuple[ast.Name, Binding]]:
        if isinstance(target, ast.Tuple | ast.List):
            parts = _unpacked(binding, len(target.elts))
            for element, part in zip(target.elts, parts, strict=True):
                yield from self._assign(
                    getattr(element, "value", element) if _is_star(element) else element, part
                )
        elif isinstance(target, ast.Subscript):
            inputs = (*(binding.inputs or ()), target.slice)
            yield from self._change(target.value, binding._replace(inputs=inputs, replaces=False))
        elif isinstance(target, ast.Attribute):
            self.attributes[target.attr].append(binding)
        elif isinstance(target, ast.Name):
            if isinstance(self.parents[binding.node], ast.ClassDef):
                self.attributes[target.id].append(binding)
            elif (self.scope_of(target), target.id) in self._outer:
                yield target, binding._replace(replaces=False)
            else:
                self._bindings[self.scope_of(target), target.id].append(binding)

    def _change(self, target: ast.expr, binding: Binding) -> Iterator[tuple[ast.Name, Binding]]:
        while isinstance(target, ast.Subscript | ast.Call):
            target = (
                target.value
                if isinstance(target, ast.Subscript)
                else getattr(target.func, "value", target.func)
            )
        if isinstance(target, ast.Name):
            yield target, binding
        elif isinstance(target, ast.Attribute):
            self.attributes[target.attr].append(binding)


def _items_of(node: Any) -> Any:
    """What a loop runs over. Older Pythons place the fetching of its items at the whole loop."""
    if isinstance(node, COMPREHENSIONS) and len(node.generators) == 1:
        return node.generators[0].iter
    return node.iter if isinstance(node, ast.For) else node


def _is_star(node: ast.expr) -> bool:
    return isinstance(node, ast.Starred)


def _unpacked(binding: Binding, count: int) -> list[Binding]:
    """What each of several targets gets."""
    match binding.inputs:
        case [ast.Tuple(parts) | ast.List(parts)] if not binding.picks:
            pass
        case [ast.Call(ast.Name("zip"), parts)] if binding.picks:
            pass
        case [ast.Call(ast.Name("enumerate"), [items])] if binding.picks:
            parts = [ast.Constant(0), items]
        case _:
            parts = []
    if len(parts) == count and not any(map(_is_star, parts)):
        return [binding._replace(inputs=(part,)) for part in parts]
    return [
        binding._replace(picks=True, inputs=(ast.Starred(part),)) for part in binding.inputs or ()
    ] * count


def _end(node: Any) -> tuple[int, int]:
    """Where a binding takes effect."""
    if isinstance(node, ast.For | ast.AsyncFor | ast.comprehension):
        node = node.iter
    return node.end_lineno, node.end_col_offset


class _Lines:
    """A file's lines as a key, which is equal only while `linecache` keeps that very list."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    def __hash__(self) -> int:
        return id(self.lines)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Lines) and other.lines is self.lines


def notebook_cells(namespace: dict[str, Any]) -> list[str]:
    """The file names of the cells that IPython has run, in the order in which each ran last."""
    shell = getattr(namespace.get("get_ipython"), "__self__", None)
    counts = getattr(getattr(shell, "compile", None), "_filename_map", {})
    return sorted(counts, key=counts.__getitem__)


def source_of(code: CodeType | str, namespace: dict[str, Any]) -> Source:
    """The text that holds some code, or that of a file."""
    filename = code if isinstance(code, str) else code.co_filename
    if not isinstance(code, str) and code.co_name == "<module>" and _checked.get(filename) is not code:
        _checked[filename] = code  # a script that is run again may have been edited
        linecache.checkcache(filename)
    lines = linecache.getlines(filename, namespace)
    source = _parsed(filename, _Lines(lines)) if lines else None
    if source is None:
        raise LostError
    return source


def is_result_written_to(caller: FrameType) -> bool:
    """Whether the text shows a write into what the caller's current call gives, as in `s.values[0] = 1`."""
    try:
        source = source_of(caller.f_code, caller.f_globals)
    except LostError:
        return False
    node = source.node_at(caller.f_code, caller.f_lasti)
    match source.parents.get(node):
        case ast.Subscript(owner, _, ast.Store()):
            return owner is node
        case ast.Assign(targets):
            return any(map(source.is_changed, targets))
    return False


@lru_cache(maxsize=256)
def _parsed(filename: str, key: _Lines) -> Source | None:
    try:
        return Source(filename, "".join(key.lines)) if len(key.lines) <= _LONGEST else None
    except (SyntaxError, ValueError, RecursionError):
        return None
