"""Where a plain argument came from, read from the caller's source text.

In `df.p - float(df.q.mean())` the library gets only a number. The text shows that it is made of a call that
was watched, and of nothing else. Whatever the text does not prove raises `LostError`.
"""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Iterator
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from lineage_db.algebra import CONSTANT
from lineage_db.frames import rows, stack, store, udfs, values
from lineage_db.frames.source import (
    COMPREHENSIONS,
    FUNCTIONS,
    LOOPS,
    Binding,
    Source,
    notebook_cells,
    source_of,
)
from lineage_db.frames.trace import NOTHING, LostError, Trace, merged
from lineage_db.frames.values import CONDITIONS, TARGET, VALUE, Field, Path
from lineage_db.model import Subtype

#: Their functions give what is made of their arguments and of settings, never of a database's rows.
_PURE = frozenset(
    "argparse builtins calendar collections dataclasses datetime dateutil decimal enum functools hashlib "  # noqa: SIM905
    "itertools json math numpy operator os pandas pathlib polars posix pyarrow random re statistics string "
    "sys time tomllib uuid yaml zoneinfo _hashlib _operator".split()
)
_READS = frozenset(("eval", "globals", "locals", "vars", "getattr", "loadtxt", "genfromtxt", "fromfile"))
_METADATA = frozenset(
    ("columns", "column_names", "dtype", "dtypes", "schema", "name", "ndim", "empty", "width", "num_columns")
)
_DEEPEST, _MOST_STEPS, _MOST_CONSTANTS = 40, 1000, 10_000

#: The arguments that the text alone proves constant, each with the code that keeps its `id`.
_always_constant: dict[Hashable, CodeType] = {}


def of_argument(value: Any, caller: FrameType, key: Hashable) -> Trace:
    """The lineage of a plain argument of the call that `caller` is making."""
    is_scalar = not hasattr(value, "__len__") or isinstance(value, str)
    place = id(caller.f_code), caller.f_lasti, key, is_scalar
    if place in _always_constant:
        return NOTHING
    try:
        reader = _Reader(caller.f_code, caller.f_globals, caller)
    except LostError:  # the code has no text
        if key is not CONDITIONS and _is_among(value, caller.f_code, trusts_shared=True):
            return NOTHING
        raise
    try:
        found = reader.argument(key, is_scalar=is_scalar)
        if found is NOTHING and not reader.has_used_state:
            if len(_always_constant) >= _MOST_CONSTANTS:
                _always_constant.clear()
            _always_constant[place] = caller.f_code
        return found
    except LostError:
        if key is not CONDITIONS and isinstance(value, float) and _is_literal(value, caller):
            return NOTHING
        raise


def is_constant_write(caller: FrameType) -> bool:
    code, offset = id(caller.f_code), caller.f_lasti
    if (code, offset) in _always_constant:
        return True
    keys = TARGET, VALUE, CONDITIONS
    try:
        is_constant = all(of_argument(stack.MISSING, caller, key) is NOTHING for key in keys)
    except LostError:
        return False
    if all((code, offset, key, True) in _always_constant for key in keys):
        _always_constant[code, offset] = caller.f_code
    return is_constant


def of_variable(name: str, caller: FrameType) -> Trace:
    """The lineage of one of the caller's variables, which a string of its current call names."""
    reader = _Reader(caller.f_code, caller.f_globals, caller)
    node = reader.source.node_at(caller.f_code, caller.f_lasti)
    if node is None:
        raise LostError
    return reader.value(reader.source.variable_at(node, name), True)


def of_result(frame: FrameType) -> Trace:
    """The lineage of what a function with no branches is returning."""
    reader = _Reader(frame.f_code, frame.f_globals, frame)
    (function,) = (each for each in reader.source.functions if reader.is_running(frame, each))
    match function:
        case ast.Lambda(_, result) | ast.FunctionDef(body=[*_, ast.Return(ast.expr() as result)]):
            return reader.value(result, False)
    raise LostError


def of_captured(code: CodeType, namespace: dict[str, Any], position: Any, caller: FrameType) -> Trace:
    """The lineage of the variable that a function reads at a position of its text."""
    reader = _Reader(code, namespace, caller if caller.f_code.co_filename == code.co_filename else None)
    node = reader.source.node_in(position)
    if not isinstance(node, ast.Name):
        raise LostError
    return reader.value(node, False)


def _is_literal(value: object, frame: FrameType | None) -> bool:
    while frame is not None:
        if _is_among(value, frame.f_code, trusts_shared=False):
            return True
        frame = stack.user_above(frame)
    return False


def _is_among(value: object, code: CodeType, *, trusts_shared: bool) -> bool:
    """Whether an object is one of the code's constants. A computed small integer is that same object."""
    if isinstance(value, int) and not (trusts_shared and _has_no_numbers(code)):
        return False
    return any(
        each is value or (isinstance(each, CodeType) and _is_among(value, each, trusts_shared=False))
        for each in code.co_consts
    )


def _has_no_numbers(code: CodeType) -> bool:
    return not {"int", "round", "item", "sum", "max", "min", "len", "nunique"}.intersection(code.co_names)


class _Reader:
    """Evaluates expressions to their lineage. `is_now` says that a name still has the value that was used."""

    def __init__(
        self,
        code: CodeType | str,
        namespace: dict[str, Any],
        frame: FrameType | None,
        open_ones: list[Binding] | None = None,
    ) -> None:
        self.source: Source = source_of(code, namespace)
        self._namespace = namespace
        self._frame = frame
        #: Its answers rest on this run of the code, and not only on the text.
        self.has_used_state = False
        #: Names that are set from each other can be read in very many orders, so the work is bounded.
        self.steps = iter(range(_MOST_STEPS))
        #: The bindings that are being evaluated.
        self._open = open_ones or []
        #: The parameters whose values are counted where they are given.
        self._given: set[ast.arg] = set()

    def argument(self, key: Hashable, *, is_scalar: bool = True) -> Trace:
        assert self._frame is not None
        node = self.source.node_at(self._frame.f_code, self._frame.f_lasti)
        if key is CONDITIONS:
            return self._conditions(node)
        if isinstance(key, Field):
            return self._column(node, key)
        operands = list(self._operands(node))
        if key in (VALUE, TARGET) and isinstance(node, ast.Call):
            key = None
        if key == "data" and isinstance(node, ast.Call) and node.args:
            operands = [(key, node.args[0])]
        chosen = [operand for name, operand in operands if name == key and key is not None]
        plain = [
            each for each in chosen or (operand for _, operand in operands) if not self._is_frame(each, True)
        ]
        if chosen:  # the library may have called a function for this value
            plain = [each.body if isinstance(each, ast.Lambda) else each for each in plain]
        elif is_scalar:
            plain = [
                each
                for each in plain
                if not (isinstance(each, ast.Lambda) or callable(self._now(each, True)))
            ]
        found = merged([self.value(operand, True) for operand in plain])
        if key is not None and not chosen and not found.is_constant:
            raise LostError  # which of them is this one?
        return found

    def _column(self, call: Any, field: Field) -> Trace:
        """One column of the rows that a constructor is given."""
        if not isinstance(call, ast.Call):
            raise LostError
        given = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "data")]
        if not given:
            raise LostError
        column = rows.Column(self.source, given[0], field)
        for append in column.appends:
            self._check_unconditional(append, given[0])
        found = [self._all(column.values, False), *map(self._rows, column.items)]
        for each in column.calls:
            part = self._part(each, (field.name,)) or self._part(each, (field.position,))
            if part is None:
                raise LostError
            found.append(part)
        return merged(found).steered_by(self._all(column.tests, False), Subtype.FILTER)

    def _part(self, items: ast.expr, path: Path) -> Trace | None:
        """One part of each of the rows that a frame's method gave."""
        site = self.source.site(items)
        if site is None or site.trace is None or not site.parts or path not in site.parts:
            return None
        if not isinstance(items, ast.Call) or self._package(items.func) is not None:
            return None  # a function such as `zip` asked for the rows, and gives others
        self._check_latest(items, site)
        return site.trace.with_cells([site.parts[path]]).positional()

    def _check_latest(self, node: ast.AST, site: values.Site) -> None:
        self.has_used_state = True
        is_own = self._frame is not None and site.frame == id(self._frame)
        if site.has_varied and not (is_own and self._is_latest(node)):
            raise LostError

    def _operands(self, node: Any) -> Iterator[tuple[Hashable, ast.expr]]:
        """What a call or an operator is given, with its key where it has one."""
        parent = self.source.parents.get(node)
        match node:
            case ast.Call(_, args, keywords):
                for argument in args:
                    yield from self._elements(None, argument)
                for keyword in keywords:
                    yield from self._elements(keyword.arg, keyword.value)
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                if isinstance(node, ast.Subscript):
                    yield from self._elements(TARGET, node.slice)
                if not isinstance(parent, ast.Assign | ast.AugAssign | ast.AnnAssign) or parent.value is None:
                    raise LostError
                yield VALUE, parent.value
                if isinstance(parent, ast.AugAssign):
                    yield VALUE, node
            case ast.Subscript(_, key):
                yield from self._elements(TARGET, key)
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right) | ast.Compare(left, _, [right]):
                yield from ((None, left), (None, right))
            case _:
                raise LostError

    def _elements(self, key: Hashable, node: ast.expr) -> Iterator[tuple[Hashable, ast.expr]]:
        if isinstance(node, ast.Dict) and all(isinstance(each, ast.Constant) for each in node.keys):
            for name, value in zip(node.keys, node.values, strict=True):
                yield from self._elements(name.value, value)  # type: ignore[union-attr]
        elif isinstance(node, ast.List | ast.Tuple) and node.elts:
            for element in node.elts:
                yield from self._elements(key, element)
        else:
            yield key, node

    def _conditions(self, node: Any) -> Trace:
        """Nothing, or else lost: a loop that writes single cells may choose them by the data."""
        loops = [outer for outer in self.source.around(node) if isinstance(outer, LOOPS)]
        inside = ast.walk(loops[-1]) if loops else self.source.around(node)
        tests = [each.test for each in inside if isinstance(each, ast.If | ast.While)]
        if node is None or not all(self.value(test, False).is_constant for test in tests):
            raise LostError
        return NOTHING

    def _now(self, node: ast.expr, is_now: bool) -> Any:
        if is_now and self._frame is not None and isinstance(node, ast.Name):
            if self._is_visible(node):
                return stack.variable(self._frame, node.id)
        elif is_now and isinstance(node, ast.Attribute):
            owner = self._now(node.value, True)
            if not values.is_frame(owner):
                return getattr(owner, "__dict__", {}).get(node.attr, stack.MISSING)
        elif is_now and isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            owner = self._now(node.value, True)
            if type(owner) is dict:
                return owner.get(node.slice.value, stack.MISSING)
        return stack.MISSING

    def _is_frame(self, node: ast.expr, is_now: bool) -> bool:
        if (value := self._now(node, is_now)) is not stack.MISSING:
            is_frame = values.is_frame(value) or store.get(value) is not None
            self.has_used_state |= is_frame
            return is_frame
        if (site := self.source.site(node)) is not None:
            self.has_used_state = True
            return site.is_frame
        if isinstance(node, ast.Call | ast.Attribute):  # `pl.col("a")` and `pl.col.a` are not watched
            return (
                type(self._global(node.func if isinstance(node, ast.Call) else node.value)).__name__ == "Col"
            )
        return isinstance(node, ast.Name) and values.is_frame(self._now(node, self._is_visible(node)))

    def _is_visible(self, name: ast.Name) -> bool:
        """Whether the running frame knows this variable under this name."""
        if self._frame is None:
            return False
        here = self.source.node_at(self._frame.f_code, self._frame.f_lasti)
        return self.source.home(name) in self.source.around(here)

    def _global(self, node: ast.expr) -> Any:
        """The module, class or function that a dotted name means."""
        if isinstance(node, ast.Attribute):
            owner = self._global(node.value)
            return (
                getattr(owner, node.attr, stack.MISSING)
                if isinstance(owner, ModuleType | type)
                else stack.MISSING
            )
        if not isinstance(node, ast.Name):
            return stack.MISSING
        if self.source.home(node) is not self.source.tree:
            return self._now(node, self._is_visible(node))
        builtins = self._namespace.get("__builtins__", {})
        builtins = builtins if isinstance(builtins, dict) else vars(builtins)
        return self._namespace.get(node.id, builtins.get(node.id, stack.MISSING))

    def _package(self, node: ast.expr) -> str | None:
        """The package of what a dotted name means, if that is a module, a function or inside a module."""
        found = self._global(node)
        if isinstance(found, ModuleType):
            return found.__name__.partition(".")[0]
        if isinstance(found, BuiltinFunctionType | MethodType):
            if isinstance(owner := found.__self__, ModuleType | type | None):
                return str(found.__module__ or getattr(owner, "__module__", "")).partition(".")[0]
        elif callable(found):
            kind = found if isinstance(found, FunctionType | type) else type(found)
            return str(kind.__module__).partition(".")[0]
        return self._package(node.value) if isinstance(node, ast.Attribute) else None

    def value(self, node: Any, is_now: bool) -> Trace:
        """One value's lineage. A frame of several columns is lost: any of them may have been picked."""
        if not isinstance(node, ast.Constant) and next(self.steps, None) is None:
            raise LostError
        if (item := rows.loop_item(self.source, node)) and (part := self._part(*item)):
            return part
        now = self._now(node, is_now)
        known = store.get(now) or values.known_number(now)
        self.has_used_state |= known is not None or self.source.site(node) is not None or callable(now)
        if known is not None or values.is_frame(now):
            return _single(known)
        if (site := self.source.site(node)) is not None and not self._is_indirect(node, site):
            self._check_latest(node, site)
            return _single(site.trace)
        match node:
            case ast.Constant():
                return NOTHING
            case ast.Name() | ast.Attribute() if self._package(node) in _PURE and not self._is_frame(
                node, is_now
            ):
                return NOTHING
            case ast.Name():
                is_mutable = type(self._now(node, True)).__name__ in ("list", "dict", "set", "ndarray")
                if is_mutable and self.source.is_changed_elsewhere(node):
                    raise LostError
                return self._name(node)
            case ast.Attribute():
                return self._attribute(node, is_now)
            case ast.Call():
                return self._call(node, is_now)
            case ast.Subscript(owner, key):
                return merged([_whole(self.value(owner, is_now)), self.value(key, is_now)])
            case ast.IfExp(test, body, orelse):
                picked = self.value(test, is_now).through(Subtype.CONDITIONAL)
                return merged([picked, self._all([body, orelse], is_now)])
            case ast.comprehension(_, items, tests):
                return merged([self._rows(items), self._all(tests, False)])
            case ast.Lambda() | ast.Await() | ast.Yield() | ast.YieldFrom():
                raise LostError
        parts = [
            part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr | ast.comprehension)
        ]
        return self._all(parts, is_now and not isinstance(node, COMPREHENSIONS))

    def _is_indirect(self, node: ast.AST, site: values.Site) -> bool:
        """Whether a function such as `map` called the library, perhaps many times."""
        if site.is_frame or site.trace is None or not isinstance(node, ast.Call):
            return False
        return not isinstance(node.func, ast.Attribute)

    def _all(self, nodes: Iterable[Any], is_now: bool) -> Trace:
        found = merged([self.value(node, is_now) for node in nodes])
        return found if found is NOTHING else found.through(Subtype.TRANSFORMATION).positional()

    def _rows(self, items: ast.expr) -> Trace:
        """What decides how many items a comprehension has. Their values count where they are read."""
        found = self.value(items, False)
        return NOTHING if found is NOTHING else found.with_cells(NOTHING.cells)

    def _is_latest(self, node: ast.AST) -> bool:
        """Whether the value in hand is from the latest time that this expression ran."""
        assert self._frame is not None
        here = {*self.source.around(self.source.node_at(self._frame.f_code, self._frame.f_lasti))}
        repeats = (each for each in self.source.around(node) if isinstance(each, (*LOOPS, *COMPREHENSIONS)))
        return all(each in here for each in repeats) and all(binding.replaces for binding in self._open)

    def _attribute(self, node: ast.Attribute, is_now: bool) -> Trace:
        if self._is_frame(node.value, is_now):
            if node.attr in _METADATA:
                return NOTHING
            if node.attr in values.SIZES:
                return self._size(node.value)
            if node.attr == "index" and (trace := self._frame_trace(node.value, is_now)):
                return _single(trace.with_cells(trace.index))
        elif bindings := self.source.attributes.get(node.attr):
            return self._bound(bindings, node)
        return self.value(node.value, is_now)

    def _frame_trace(self, node: ast.expr, is_now: bool) -> Trace | None:
        site, self.has_used_state = self.source.site(node), True
        trace = site.trace if site else store.get(self._now(node, is_now))
        return trace if type(trace) is Trace else None

    def _size(self, node: ast.expr) -> Trace:
        """Like a subquery's `count(*)`: no column makes it up, but those that chose the rows steer."""
        trace = self._frame_trace(node, True)
        return NOTHING if trace is None or trace.steering is CONSTANT else Trace(steering=trace.steering)

    def _call(self, node: ast.Call, is_now: bool) -> Trace:
        function, inputs = node.func, [*node.args, *(keyword.value for keyword in node.keywords)]
        package, name = self._global_name(function)
        if isinstance(function, ast.Call) and self._global_name(function.func) == ("numpy", "vectorize"):
            return self._mapped(function.args[0], inputs, is_now)
        if (package, name) == ("builtins", "map"):
            return self._mapped(inputs[0], inputs[1:], is_now)
        if package not in _PURE and isinstance(own := self._global(function), FunctionType) and self._frame:
            given = self._all(inputs, is_now)
            if given.is_constant or own.__globals__ is not self._namespace:
                raise LostError  # it may fetch what it returns
            return merged([given, udfs.captured_values(own, self._frame)])
        if package is not None:
            if package not in _PURE or name in _READS or (package, name) == ("numpy", "load"):
                raise LostError
            if name in ("len", "isinstance") and self._is_frame(inputs[0], is_now):
                return self._size(inputs[0])
            if package == "numpy" and name in ("where", "select") and len(inputs) > 1:
                picked = self.value(inputs[0], is_now).through(Subtype.CONDITIONAL)
                return merged([picked, self._all(inputs[1:], is_now)])
            return self._all(inputs, is_now)
        if not isinstance(function, ast.Attribute):
            raise LostError
        owner = self.value(function.value, is_now)
        return merged([_whole(owner) if name in ("get", "pop") else owner, self._all(inputs, is_now)])

    def _global_name(self, node: ast.expr) -> tuple[str | None, str]:
        return self._package(node), getattr(node, "attr", None) or getattr(node, "id", "")

    def _mapped(self, function: ast.expr, inputs: list[ast.expr], is_now: bool) -> Trace:
        """A function that is applied to each item. Like that of a Series' `map`, it uses its arguments."""
        given = self._all(inputs, is_now)
        if isinstance(function, ast.Lambda):
            self._given.update(function.args.args)
            return merged([given, self.value(function.body, False)])
        if self._package(function) not in _PURE and isinstance(own := self._global(function), FunctionType):
            if self._frame is None or given.is_constant:
                raise LostError  # it may fetch what it returns
            return merged([given, udfs.captured_values(own, self._frame)])
        return merged([given, self.value(function, is_now)])

    def _name(self, node: ast.Name) -> Trace:
        bindings = self.source.bindings(node)
        cells = notebook_cells(self._namespace) if self.source.is_open_global(node) else []
        self.has_used_state |= bool(cells)
        if not cells:
            return self._bound(bindings, node)
        if not self.source.is_in_function(node):
            if bindings and not self._bound(bindings, node).is_constant:
                raise LostError
            cells = cells[: cells.index(self.source.filename)] if self.source.filename in cells else []
        for cell in reversed(cells):
            reader = _Reader(cell, self._namespace, None, self._open)
            reader.steps = self.steps
            if found := reader.source.final_bindings(node.id):
                return reader._bound(found, reader.source.tree)
        raise LostError

    def _bound(self, bindings: list[Binding], use: Any) -> Trace:
        if not bindings:
            raise LostError
        if len(self._open) > _DEEPEST:
            raise LostError
        found = []
        for binding in bindings:
            if binding not in self._open:
                self._open.append(binding)
                try:
                    found.append(self._binding(binding, use, is_alone=len(bindings) == 1))
                finally:
                    self._open.pop()
        trace = merged(found)
        if sum(binding.replaces for binding in bindings) > 1 and not trace.is_constant:
            raise LostError  # only one of them made it
        return trace

    def _binding(self, binding: Binding, use: ast.expr, *, is_alone: bool) -> Trace:
        if isinstance(binding.node, ast.arg):
            return NOTHING if binding.node in self._given else self._parameter(binding.node)
        if binding.inputs is None or (is_alone and _is_empty(binding.inputs[0])):
            raise LostError  # an empty container was filled somewhere that the text does not show
        owner = self.source.parents.get(binding.node)
        is_field = isinstance(owner, ast.ClassDef) and isinstance(binding.node, ast.AnnAssign)
        if is_field and not self._constructed(owner).is_constant:
            raise LostError  # a dataclass's default, which may not be its value
        found = merged([self.value(each, False) for each in binding.inputs])
        if binding.picks and not self._is_column(binding.inputs[0]):
            found = _whole(found)
        if not is_alone:
            self._check_unconditional(binding.node, use)
        return found

    def _is_column(self, node: ast.expr) -> bool:
        return self.source.site(node) is not None

    def _check_unconditional(self, node: Any, use: ast.expr) -> None:
        shared = set(self.source.around(use))
        for outer in self.source.around(node):
            if outer in shared and not isinstance(outer, ast.If):
                return
            inside = ast.walk(outer) if isinstance(outer, LOOPS) else (outer,)
            for each in inside:
                if isinstance(each, ast.If | ast.While) and not self.value(each.test, False).is_constant:
                    raise LostError

    def _parameter(self, parameter: ast.arg) -> Trace:
        """Nothing, if the function was given only frames and constants."""
        self.has_used_state = True
        function = next(each for each in self.source.around(parameter) if isinstance(each, FUNCTIONS))
        if isinstance(self.source.parents[function], ast.ClassDef) and parameter in function.args.args[:1]:
            raise LostError  # `self`, whose attributes may be set anywhere
        defaults = [each for each in (*function.args.defaults, *function.args.kw_defaults) if each]
        found = [self.value(each, False) for each in defaults]
        frame = self._frame
        while frame is not None and not self.is_running(frame, function):
            frame = stack.user_above(frame)
        if frame is not None and (above := stack.user_above(frame)) is not None:
            reader = _Reader(above.f_code, above.f_globals, above)
            reader.steps = self.steps
            found.append(reader.argument(None))
        elif getattr(function, "name", "") == "__init__":
            found.append(self._constructed(self.source.parents[function]))
        else:
            raise LostError
        if not merged(found).is_constant:
            raise LostError
        return NOTHING

    def _constructed(self, kind: Any) -> Trace:
        """All that the text gives a class's constructor."""
        calls = [call for call in self.source.calls if getattr(call.func, "id", "") == kind.name]
        if not calls:
            raise LostError
        operands = (each for call in calls for _, each in self._operands(call))
        return merged([self.value(each, False) for each in operands if not self._is_frame(each, False)])

    def is_running(self, frame: FrameType, function: Any) -> bool:
        first = min(each.lineno for each in (function, *getattr(function, "decorator_list", ())))
        code = frame.f_code
        named = code.co_name == getattr(function, "name", "<lambda>")
        return named and code.co_firstlineno == first and frame.f_globals is self._namespace


def _is_empty(node: ast.expr) -> bool:
    return (isinstance(node, ast.List) and not node.elts) or (isinstance(node, ast.Dict) and not node.keys)


def _single(trace: object) -> Trace:
    if type(trace) is not Trace or len(trace.cells) != 1:
        raise LostError
    return trace


def _whole(trace: Trace) -> Trace:
    """The lineage of a part of a container, which is known only if all its parts have the same."""
    if len({(flow.dataset, flow.column) for flow in trace.cell.flows}) > 1:
        raise LostError
    return trace
