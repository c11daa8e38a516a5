"""The user's own functions, as `map` and `apply` are given them: what they read besides their argument."""

from __future__ import annotations

import dis
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from lineage_db.frames import store, values
from lineage_db.frames.trace import NOTHING, LostError, Trace, doubt, merged

_DATABASES = ("duckdb", "lineage_db")
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF")


def captured(function: Any, caller: FrameType, describe: values.Describe) -> Trace:
    """The lineage of what a function takes from its surroundings."""
    frames: list[object] = []
    try:
        found = _captured(function, caller, frames, set())
        if not frames:
            return found
    except LostError:
        pass
    message = describe("a function that reads more than its argument")
    traces = [state for frame in frames if type(state := store.get(frame)) is Trace]
    cells = [cell for trace in traces for cell in trace.parts()]
    if values.LEFT or not frames or len(traces) < len(frames):
        cells.append(values.LEFT.doubt(message))
    return Trace((doubt(message, cells),))


def captured_values(function: FunctionType, caller: FrameType) -> Trace:
    """Like `captured`, but lost where that has a doubt."""
    frames: list[object] = []
    found = _captured(function, caller, frames, set())
    if frames:
        raise LostError
    return found


def _captured(function: Any, caller: FrameType, frames: list[object], seen: set[int]) -> Trace:
    if id(function) in seen:
        return NOTHING
    seen.add(id(function))
    if isinstance(function, partial):
        held = [function.func, *function.args, *function.keywords.values()]
    elif isinstance(function, FunctionType):
        if _is_installed(function.__code__):
            return NOTHING
        if any(name.startswith(("read_", "scan_")) for name in function.__code__.co_names):
            raise LostError
        held = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    elif isinstance(function, ModuleType):
        is_own = not (getattr(function, "__file__", None) or "<frozen").startswith(_installed_folders())
        if function.__name__ in _DATABASES or (is_own and values.LEFT):
            raise LostError
        return NOTHING
    elif isinstance(function, type) or type(function).__name__ == "ufunc":
        return NOTHING
    elif isinstance(function, BuiltinFunctionType | MethodType):
        if isinstance(owner := function.__self__, ModuleType | type | None):
            return NOTHING
        held = [owner, function.__func__] if isinstance(function, MethodType) else [owner]
    elif type(function).__module__.partition(".")[0] in ("builtins", "numpy", "operator", "pandas", "polars"):
        return NOTHING
    elif "__wrapped__" in getattr(function, "__dict__", ()):
        held = [function.__wrapped__]
    else:
        raise LostError
    found = [_held(value, None, function, caller, frames, seen) for value in held]
    if isinstance(function, FunctionType):
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for code, name, position, is_global in _reads(function.__code__):
            if is_global and name in function.__globals__:
                found.append(
                    _held(function.__globals__[name], (code, position), function, caller, frames, seen)
                )
            elif not is_global and name in cells:
                found.append(
                    _held(cells[name].cell_contents, (code, position), function, caller, frames, seen)
                )
    return merged(found)


def _held(
    value: Any,
    at: tuple[CodeType, Any] | None,
    function: Any,
    caller: FrameType,
    frames: list[object],
    seen: set[int],
) -> Trace:
    parts = list(value.values() if type(value) is dict else value) if _is_small(value) else [value]
    if inside := [part for part in parts if values.is_frame(part) or store.get(part) is not None]:
        frames += inside
        return NOTHING
    if callable(value) or isinstance(value, ModuleType):
        return _captured(value, caller, frames, seen)
    if (known := values.known_number(value)) is not None:
        return known
    if value is None or not values.LEFT:
        return NOTHING
    from lineage_db.frames import provenance

    if at is None and isinstance(function, FunctionType):
        raise LostError
    if at is None:
        return provenance.of_argument(value, caller, None)
    return provenance.of_captured(at[0], function.__globals__, at[1], caller)


def _is_small(value: object) -> bool:
    return type(value) in (list, tuple, dict) and len(value) <= values.LONGEST_SEARCHED  # type: ignore[arg-type]


def _is_installed(code: CodeType) -> bool:
    """A library's function knows nothing of the user's data."""
    return code.co_filename.startswith(_installed_folders())


@cache
def _installed_folders() -> tuple[str, ...]:
    return ("<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))


def _reads(code: CodeType) -> Iterator[tuple[CodeType, str, Any, bool]]:
    for each in _instructions(code):
        if each.opname in _LOADS:
            yield code, each.argval, each.positions, each.opname != "LOAD_DEREF"
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _reads(inner)


@lru_cache(maxsize=256)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def _own_functions(function: Any) -> list[FunctionType]:
    """One of the user's functions, and those of theirs that it may call by name."""
    found: list[FunctionType] = []
    waiting = [function]
    while waiting:
        each = waiting.pop()
        if isinstance(each, FunctionType) and each not in found and not _is_installed(each.__code__):
            found.append(each)
            waiting += map(each.__globals__.get, each.__code__.co_names)
            with suppress(ValueError):  # a variable that is not set yet
                waiting += (cell.cell_contents for cell in each.__closure__ or ())
    return found


def is_straight(function: Any) -> bool:
    """Whether it is one of the user's functions, and neither it nor those that it calls branch or loop."""
    codes = [each.__code__ for each in _own_functions(function)]
    return bool(codes) and not any(
        code.co_exceptiontable or any(step.opcode in dis.hasjrel for step in _instructions(code))
        for code in codes
    )


def names_used(function: Any) -> set[str]:
    """The attributes and globals that one of the user's functions names, or one that it calls."""
    return {name for each in _own_functions(function) for name in each.__code__.co_names}


def fields_read(function: Any) -> set[Any]:
    """The labels that a function reads of its first argument, as `row["a"]` and `row.a`.

    It is lost if the function does anything else with that argument.
    """
    if not isinstance(function, FunctionType) or not function.__code__.co_argcount:
        raise LostError("the function's columns are not known")
    code = function.__code__
    parameter, steps = code.co_varnames[0], _instructions(code)
    labels = set()
    for position, step in enumerate(steps):
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if not ("FAST" in step.opname or step.opcode in dis.hasfree) or parameter not in names:
            continue
        first, second = (*steps[position + 1 : position + 3], step)[:2]
        is_read = "LOAD_FAST" in step.opname and parameter not in names[:-1]
        if is_read and first.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            is_get = first.argval == "get" and second.opname == "LOAD_CONST"
            labels.add(second.argval if is_get else first.argval)
        elif is_read and first.opname == "LOAD_CONST" and "[]" in _operator(second):
            labels.add(first.argval)
        else:
            raise LostError("the function uses its whole argument")
    return labels


def _operator(step: dis.Instruction) -> str:
    return "[]" if step.opname == "BINARY_SUBSCR" else step.argrepr if step.opname == "BINARY_OP" else ""
