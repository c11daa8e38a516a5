"""Whether a Python function that SQL calls can reach data besides its arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dis import get_instructions
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType

#: A single value is a constant, as it is in a parameter. None is not, since something may yet take its place.
_HOLDS_NO_ROWS = (ModuleType, type, str, bytes, int, float, re.Pattern)


def may_hold_rows(function: object) -> bool:
    """True if it refers to a list, a dict or any other object, itself or through its module's functions."""
    module = None
    found, waiting = {id(function)}, [function]
    for value in waiting:
        if isinstance(value, FunctionType):
            module = module or value.__module__
            parts = list(_referred_to(value)) if value.__module__ == module or value.__closure__ else []
        elif isinstance(value, partial):
            parts = [value.func, *value.args, *value.keywords.values()]
        elif isinstance(value, MethodType | BuiltinFunctionType):
            parts = [] if value.__self__ is None else [value.__self__]
        elif isinstance(value, _HOLDS_NO_ROWS) or hasattr(value, "__objclass__"):  # as `str.upper` has
            parts = []
        else:
            return True
        waiting += (part for part in parts if id(part) not in found)
        found.update(map(id, parts))
    return False


def _referred_to(function: FunctionType) -> Iterator[object]:
    """Its defaults, its closure and its globals. What has no value yet is given as None."""
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    yield from (value for value in defaults if value is not None)
    for cell in function.__closure__ or ():
        value = None
        with suppress(ValueError):
            value = cell.cell_contents
        yield value
    builtins = function.__builtins__
    for name in _global_names(function.__code__):
        if name in function.__globals__ or name not in builtins:
            yield function.__globals__.get(name)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
