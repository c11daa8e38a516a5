"""Sees the calls that the user's code makes to a frame library, and runs their rules.

Nothing is wrapped, except for compiled functions: a wrapper would move warnings off the caller's line, and
hide the caller's variables from `query`. Python 3.12 reports the start and the end of chosen functions at no
cost to other code. On 3.11 a profile function gets the same reports, but slows all code.
"""

from __future__ import annotations

import atexit
import functools
import inspect
import opcode
import sys
import threading
from collections.abc import Callable, Collection, Iterable
from types import CodeType, FrameType, FunctionType
from typing import Any

from lineage_db.errors import warn
from lineage_db.frames import stack, store, values
from lineage_db.frames.calls import Call, Library, Rule, Rules
from lineage_db.frames.stack import LIBRARY, OWNERS
from lineage_db.frames.trace import LostError, Trace

#: Those that no kind of tool has reserved.
_TOOL_IDS = (4, 3)
_RETURNS = {opcode.opmap[name] for name in ("RETURN_VALUE", "YIELD_VALUE")}
_FIRST_STEP = bytes((opcode.opmap["RESUME"], 0))
_OPERATORS = "add sub mul truediv floordiv mod pow and or xor matmul divmod"
_SPECIAL = {
    *(f"__{side}{name}__" for name in _OPERATORS.split() for side in ("", "r", "i")),
    *(f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert", "round")),
    *("__getitem__", "__setitem__", "__delitem__", "__iter__", "__next__", "__float__", "__int__"),
    *("__array__", "__array_ufunc__", "__arrow_c_stream__", "__dataframe__", "__getstate__"),
    *("__copy__", "__deepcopy__"),
}
#: When these fail, they have changed nothing.
_ATOMIC = ("__delitem__", "__setattr__", "drop", "dropna", "insert", "rename", "reset_index", "set_index")
_IN_PLACE = ("inplace", "in_place")


class _Function:
    """A watched function: its rule, and how its arguments are read."""

    def __init__(self, library: Library, rules: Rules, name: str, function: Any, is_method: bool) -> None:
        self.library, self.name, self.function, self.is_method = library, name, function, is_method
        self.rule: Rule | None = rules.get(name, rules.default)
        self.mutates = name in rules.mutators
        self.shortcut = rules.shortcuts.get(name)
        self.per_item = name in rules.per_item or name not in rules

    @functools.cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """By the names that `Call.arguments` has."""
        found = inspect.signature(inspect.unwrap(self.function)).parameters.values()
        stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
        return {stars.get(each.kind, each.name): each for each in found}  # type: ignore[call-overload]

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        return {name: p.default for name, p in self.parameters.items() if p.default is not p.empty}

    @functools.cached_property
    def _positional(self) -> list[str]:
        return [name for name, p in self.parameters.items() if p.kind <= p.POSITIONAL_OR_KEYWORD]

    @functools.cached_property
    def _variables(self) -> list[tuple[str, str]] | None:
        """Each parameter's variable; None for a decorator's wrapper, which has other parameters."""
        if hasattr(self.function, "__wrapped__") or hasattr(self.function, "__signature__"):
            return None
        return [(name, parameter.name) for name, parameter in self.parameters.items()]

    def read(self, found: dict[str, Any]) -> dict[str, Any]:
        """The arguments, from the variables of a call that has just started."""
        if self._variables is not None:
            arguments = {name: found[variable] for name, variable in self._variables}
            if "**" in arguments:
                arguments["**"] = dict(arguments["**"])  # the function may add to its own
            return arguments
        code = self.function.__code__
        names = iter(code.co_varnames)
        args = [found[next(names)] for _ in range(code.co_argcount)]
        kwargs = {(name := next(names)): found[name] for _ in range(code.co_kwonlyargcount)}
        args += found[next(names)] if code.co_flags & inspect.CO_VARARGS else ()
        kwargs |= found[next(names)] if code.co_flags & inspect.CO_VARKEYWORDS else {}
        return self.bind(args, kwargs)

    def bind(self, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
        arguments = dict(zip(self._positional, args, strict=False))
        more = dict(kwargs)
        for name in self.parameters:
            if name == "*":
                arguments[name] = tuple(args[len(self._positional) :])
            elif name not in arguments and name != "**":
                arguments[name] = more.pop(name, self.defaults.get(name))
        arguments["**"] = more
        return arguments


class _Code:
    """The watched functions that share one code object, as those of one decorator do."""

    def __init__(self, code: CodeType, *, per_item: bool) -> None:
        self.code = code
        self.is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        #: It is a generator whose every item counts as a call's result.
        self.per_item = per_item and self.is_generator
        #: By the ids of their closures' values.
        self.functions: dict[tuple[int, ...], _Function] = {}


_codes: dict[int, _Code] = {}
#: The codes of the libraries' helpers, whose results the rule of the surrounding call needs.
_helpers: set[int] = set()
#: The calls under way, by the `id` of their frame.
_pending: dict[int, tuple[_Function, Call]] = {}
#: The threads in which a library is applying the user's function to rows or groups, with that call.
_applying: dict[int, Call] = {}
#: The calls that wait for the first run of the user's function, by the `id` of its code.
_sampling: dict[int, Call] = {}
_tool: int | None = None
_has_warned = False


def start(*, at_any_price: bool) -> bool:
    """Get ready to watch. False if this Python cannot, or if other tools have taken the means."""
    global _tool
    if sys.version_info >= (3, 12):
        monitoring, events = sys.monitoring, sys.monitoring.events
        if _tool is None:
            _tool = next((tool for tool in _TOOL_IDS if monitoring.get_tool(tool) is None), None)
            if _tool is None:
                return False
            monitoring.use_tool_id(_tool, "lineage_db")
            monitoring.register_callback(_tool, events.PY_START, _on_start)
            monitoring.register_callback(_tool, events.PY_RETURN, _on_return)
            monitoring.register_callback(_tool, events.PY_YIELD, _on_yield)
        return True
    if at_any_price and sys.getprofile() is None:
        sys.setprofile(_profile)
        if threading.getprofile() is None:
            threading.setprofile(_profile)
    return is_watching()


@atexit.register
def _stop() -> None:
    """Python is about to empty this module, and finalizers may still call a library."""
    global _tool
    if sys.getprofile() is _profile:
        sys.setprofile(None)
    if sys.version_info >= (3, 12) and _tool is not None:
        events = sys.monitoring.events
        for event in (events.PY_START, events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND):
            sys.monitoring.register_callback(_tool, event, None)
        _tool = None


def is_watching() -> bool:
    """Whether this thread's calls are seen. On 3.11 a profiler may have taken our place."""
    return _tool is not None or sys.getprofile() is _profile


def methods(library: Library, rules: Rules, *classes: type, only: Collection[str] | None = None) -> None:
    """Watch the classes' public methods and properties, whether they have a rule or not."""
    for kind in classes:
        members = {name: member for base in kind.__mro__[-2::-1] for name, member in vars(base).items()}
        for name, member in members.items():
            is_public = name in rules or (name not in rules.ignored and (name[0] != "_" or name in _SPECIAL))
            if is_public if only is None else name in only:
                is_method = not isinstance(member, classmethod | staticmethod)
                inner = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
                _watch(_Function(library, rules, name, inner, is_method))


def functions(library: Library, rules: Rules, module: Any, names: Iterable[str]) -> None:
    for name in names:
        if name not in rules.ignored:
            _watch(_Function(library, rules, name, vars(module).get(name), False))


def helper(function: Any) -> None:
    """Let rules see, in `Call.seen`, what this function of a library returned."""
    if isinstance(function, FunctionType):
        code = function.__code__
        _helpers.add(id(code))
        _codes.setdefault(id(code), _Code(code, per_item=False))
        _report(code, "PY_RETURN")


def relay(*relayed: Any) -> None:
    """Count the calls that these functions of a library make as the user's. They need no rule then."""
    for function in relayed:
        while isinstance(function, FunctionType):
            stack.relay(function.__code__)
            function = getattr(function, "__wrapped__", None)


def relay_module(module: Any) -> None:
    """Like `relay`, for all of a module's code."""
    stack.RELAY_MODULES.add(module.__name__)


def compiled(
    library: Library, rules: Rules, name: str, function: Any, *, is_method: bool, skips: bool = False
) -> Any:
    """A wrapper that watches a compiled function, of whose calls Python reports nothing."""
    watched = _Function(library, rules, name, function, is_method)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = None
        if caller := stack.user_frame(sys._getframe().f_back):
            try:
                arguments = watched.bind(args, kwargs)
                if skips:
                    del arguments[next(iter(arguments))]  # the class of a class method
                call = _begin(watched, arguments, caller)
            except Exception as error:
                _failed(error)
        result = function(*args, **kwargs)
        if call is not None:
            _finish(watched, call, result)
            values.note_method(call.caller, name)
        return result

    return wrapper


def _watch(watched: _Function) -> None:
    function = watched.function
    if isinstance(function, FunctionType) and stack.is_library(function):
        key = tuple(id(cell.cell_contents) for cell in function.__closure__ or ())
        known = _code(function.__code__, per_item=watched.per_item).functions
        if key not in known or (known[key].rule is None and watched.rule is not None):
            known[key] = watched


def _code(code: CodeType, *, per_item: bool = False) -> _Code:
    if id(code) not in _codes:
        new = _codes[id(code)] = _Code(code, per_item=per_item)
        if new.is_generator:
            _report(code, "PY_YIELD" if new.per_item else "PY_START")
        else:
            _report(code, "PY_START", "PY_RETURN")
    return _codes[id(code)]


def _report(code: CodeType, *names: str) -> None:
    """Have Python report just these events of some code."""
    if sys.version_info >= (3, 12) and _tool is not None:
        events = sys.monitoring.events
        sys.monitoring.set_local_events(_tool, code, sum(getattr(events, name) for name in names))
        sys.monitoring.set_events(_tool, events.PY_UNWIND)  # it cannot be had for chosen functions


def under_way(*names: str) -> Call | None:
    """The call of one of these methods that this thread is making."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and _pending:
        if (found := _pending.get(id(frame))) and found[1].name in names:
            return found[1]
        frame = frame.f_back
    return None


def _on_start(code: CodeType, offset: int) -> None:
    frame = sys._getframe(1)
    above = frame.f_back
    if _sampling and id(code) in _sampling:
        _sampled(frame, stack.MISSING)
    elif above is not None and OWNERS.get(id(above.f_code)) != LIBRARY:
        _started(frame)


def _on_return(code: CodeType, offset: int, result: object) -> None:
    if _pending:
        frame = sys._getframe(1)
        if id(frame) in _pending:
            _finish(*_pending.pop(id(frame)), result)
        elif id(code) in _helpers:
            _helped(frame, result)
        elif id(code) in _sampling:
            _sampled(frame, result)


def _on_yield(code: CodeType, offset: int, result: object) -> None:
    frame = sys._getframe(1)
    _started(frame)
    if id(frame) in _pending:
        _finish(*_pending.pop(id(frame)), result)


def _on_unwind(code: CodeType, offset: int, error: BaseException) -> None:
    """Python reports this for all code, so it is switched off until the next call is under way."""
    if sys.version_info >= (3, 12) and _tool is not None and not _pending:
        sys.monitoring.register_callback(_tool, sys.monitoring.events.PY_UNWIND, None)
    elif id(code) in _codes:
        _abandon(sys._getframe(1))


def _profile(frame: FrameType, event: str, result: Any) -> None:
    watched = _codes.get(id(frame.f_code))
    if watched is None or event[:2] == "c_":
        if _sampling and id(frame.f_code) in _sampling and event[:2] != "c_":
            _sampled(frame, stack.MISSING if event == "call" else result)
        return
    if event == "call":
        if not watched.is_generator or (not watched.per_item and _is_first_step(frame)):
            _started(frame)
    elif frame.f_code.co_code[frame.f_lasti] not in _RETURNS:
        _abandon(frame)
    else:
        if watched.per_item and result is not None:
            _started(frame)
        if id(frame) in _pending:
            _finish(*_pending.pop(id(frame)), result)
        elif id(frame.f_code) in _helpers:
            _helped(frame, result)


def _is_first_step(frame: FrameType) -> bool:
    """Whether a generator starts, and does not go on after a `yield`."""
    return frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2] == _FIRST_STEP


def _started(frame: FrameType) -> None:
    try:
        caller, code = stack.user_frame(frame.f_back), _codes.get(id(frame.f_code))
        if caller is None or code is None or not (known := code.functions):
            return
        is_applying = _applying and threading.get_ident() in _applying
        if is_applying and not _sampling and frame.f_code.co_name in ("__getitem__", "__getattr__"):
            return  # once for each row, and `udfs` has the function's columns from its code
        found = stack.variables(frame)
        free = frame.f_code.co_freevars
        watched = known.get(tuple([id(found[name]) for name in free]) if free else ())
        if watched is None or (watched.shortcut is not None and watched.shortcut(found, caller)):
            return
        if call := _begin(watched, watched.read(found), caller):
            call.is_relayed = caller is not frame.f_back
            if code.is_generator and not code.per_item:
                _finish(watched, call, None)
                return
            _pending[id(frame)] = watched, call
            if sys.version_info >= (3, 12) and _tool is not None:
                sys.monitoring.register_callback(_tool, sys.monitoring.events.PY_UNWIND, _on_unwind)
            if not is_applying and watched.name in values.APPLIERS:
                _applying[threading.get_ident()] = call
                if call.sample is not None and _sampling.setdefault(id(call.sample.code), call) is call:
                    _report(call.sample.code, "PY_START", "PY_RETURN")
    except Exception as error:
        _failed(error)


def _sampled(frame: FrameType, result: object) -> None:
    """The function that a call samples has started, if there is no result, or else returned."""
    call = _applying.get(threading.get_ident())
    if call is None or call.sample is None or _sampling.get(id(frame.f_code)) is not call:
        return
    try:
        if result is stack.MISSING:
            call.sample.start(stack.variables(frame)[frame.f_code.co_varnames[0]])
            return
        call.sample.end(result, frame)
    except Exception:  # the call's rule finds no sample, and gives a gap
        pass
    _stop_sampling(call)


def _stop_sampling(call: Call) -> None:
    if call.sample is not None and _sampling.get(id(call.sample.code)) is call:
        _report(call.sample.code)
        del _sampling[id(call.sample.code)]


def _stop_applying(call: Call) -> None:
    if _applying.get(threading.get_ident()) is call:
        del _applying[threading.get_ident()]
        _stop_sampling(call)


def _begin(watched: _Function, arguments: dict[str, Any], caller: FrameType) -> Call | None:
    """None for a call that has nothing to do with a followed object."""
    call = Call(watched.library, watched.name, arguments, watched.defaults, caller)
    if not watched.is_method:
        watched.library.begin(call)
        return call
    call.subject = subject = watched.library.subject(arguments.pop(next(iter(arguments))), call)
    call.mutates = (
        watched.mutates or arguments.get(_IN_PLACE[0]) is True or arguments.get(_IN_PLACE[1]) is True
    )
    if watched.library.holds_no_data(subject):
        return None
    if watched.name != "__init__":
        call.before = watched.library.describe(subject, call)
        if call.before is None:
            values.note_unfollowed(caller)
            return None
    return call


def _finish(watched: _Function, call: Call, result: object) -> None:
    if _applying:
        _stop_applying(call)
    returned = result
    call.result = result = call.subject if call.mutates else result
    try:
        try:
            if watched.rule is None:
                raise LostError
            state = watched.rule(call)
            if state is not None:
                _keep(call, result, state)
        except Exception as error:
            # A rule also fails when a newer library gives it what it has never seen.
            lost = call.lost(str(error) if isinstance(error, LostError) else "")
            if watched.rule is None and returned is None and call.before is not None:
                result = call.subject  # a method that gives nothing may have changed its frame
            _keep_lost(call, result, lost)
    except Exception as error:
        store.drop(result)
        _failed(error)
    except BaseException:  # Ctrl-C
        store.drop(result)
        raise


def _keep(call: Call, result: object, state: Any) -> None:
    if type(state) is not Trace:
        store.put(result, state)
        values.note_frame(call.caller, None)
    elif library := values.library_of(result):
        library.activate()
        library.keep(result, state, call)
        if not call.mutates:
            values.note_frame(call.caller, store.get(result))
    elif call.library.holds_trace(result):
        store.put(result, state)
        values.note_frame(call.caller, None)
    else:
        values.note_leaving(result, state, call.caller, call.name, call.parts)
        call.library.after_leaving(call)


def _keep_lost(call: Call, result: object, lost: Trace) -> None:
    for each in result if type(result) in (tuple, list) and len(result) < 100 else (result,):  # type: ignore[arg-type, attr-defined]
        if library := values.library_of(each):
            library.activate()
            library.keep_lost(each, lost)
    if values.library_of(result):
        values.note_frame(call.caller, lost)
    elif call.library.holds_trace(result):
        store.put(result, lost)
    else:
        store.drop(result)
        values.note_leaving(result, lost, call.caller, call.name)


def _helped(frame: FrameType, result: object) -> None:
    if all(call.seen is None for _, call in list(_pending.values())):
        return
    above = frame.f_back
    while above is not None and id(above) not in _pending and stack.user_frame(above) is not above:
        above = above.f_back
    if id(above) in _pending:
        call = _pending[id(above)][1]
        if call.seen is not None:
            first = stack.variables(frame).get(frame.f_code.co_varnames[0])
            call.seen[id(first)] = first, result


def _abandon(frame: FrameType) -> None:
    """A call has raised. One that changes its frame may have got halfway."""
    if id(frame) not in _pending:
        return
    watched, call = _pending.pop(id(frame))
    _stop_applying(call)
    try:
        if call.mutates and call.before is not None and not _is_atomic(call):
            watched.library.keep_lost(call.subject, call.lost("it raised an error"))
    except Exception as error:
        store.drop(call.subject)
        _failed(error)


def _is_atomic(call: Call) -> bool:
    return call.name in _ATOMIC or (call.name == "__setitem__" and type(call["key"]) is str)


def _failed(error: Exception) -> None:
    """A call was missed, so no frame's trace can be trusted any more."""
    global _has_warned
    store.ENTRIES.clear()
    values.LEFT.note_unknown()
    if not _has_warned:
        _has_warned = True
        warn("could not follow a frame", error)


def guarded(work: Callable[[], None]) -> None:
    """Run work whose failure must not reach the user's code."""
    try:
        work()
    except Exception as error:
        _failed(error)
