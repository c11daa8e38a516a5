"""Python's call stack: whose code a frame runs, and what its variables hold."""

from __future__ import annotations

import os
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any

_OPTIMIZED = 0x1
_LIBRARIES = ("pandas", "polars", "pyarrow", "duckdb", "lineage_db")
#: These call a frame's methods on behalf of their own caller.
_RELAYS = ("numpy", "copy", "functools", "contextlib")
RELAY_MODULES: set[str] = set()

USER, LIBRARY, RELAY = range(3)
#: Whose code it is, by `id`. `_KEPT` keeps those ids from being used again.
OWNERS: dict[int, int] = {}
_KEPT: list[CodeType] = []
_RELAYED: list[CodeType] = []
_MOST_KEPT = 50_000


def relay(code: CodeType) -> None:
    """Count the calls that this library function makes as those of its caller."""
    _RELAYED.append(code)
    OWNERS[id(code)] = RELAY


def is_library(function: FunctionType) -> bool:
    """False for a function that the user has added to a library's class."""
    return str(function.__globals__.get("__name__")).partition(".")[0] in _LIBRARIES


def _owner(frame: FrameType) -> int:
    code = frame.f_code
    module = str(frame.f_globals.get("__name__"))
    package = module.partition(".")[0]
    if module in RELAY_MODULES:
        owner = RELAY
    elif "<lineage_db>" in (code.co_filename, code.co_name) or package in _LIBRARIES:
        owner = LIBRARY
    else:
        owner = RELAY if package in _RELAYS else USER
    if len(_KEPT) >= _MOST_KEPT:
        OWNERS.clear()
        _KEPT.clear()
        OWNERS.update((id(relayed), RELAY) for relayed in _RELAYED)
    _KEPT.append(code)
    OWNERS[id(code)] = owner
    return owner


def user_frame(frame: FrameType | None) -> FrameType | None:
    """The user's frame that `frame` acts for, which may be itself. None if it acts for a library."""
    while frame is not None:
        owner = OWNERS.get(id(frame.f_code))
        if owner is None:
            owner = _owner(frame)
        if owner != RELAY:
            return frame if owner == USER else None
        frame = frame.f_back
    return None


def user_above(frame: FrameType) -> FrameType | None:
    """The nearest of the user's frames that led to `frame`."""
    above = frame.f_back
    while above is not None and user_frame(above) is not above:
        above = above.f_back
    return above


def place(frame: FrameType) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}, line {frame.f_lineno}"


if sys.version_info >= (3, 13):

    def variables(frame: FrameType) -> dict[str, Any]:
        """A frame's local variables."""
        found = frame.f_locals
        return found.copy() if frame.f_code.co_flags & _OPTIMIZED else found

else:

    def variables(frame: FrameType) -> dict[str, Any]:
        """A frame's local variables.

        Reading them leaves a copy on the frame. It is emptied, since it would keep objects alive, and hide
        a chained assignment from pandas, which counts references.
        """
        snapshot, code = frame.f_locals, frame.f_code
        if not code.co_flags & _OPTIMIZED:
            return snapshot
        found = dict(snapshot)
        if sys.getrefcount(snapshot) == 3:  # nobody holds `locals()`
            if sys.version_info < (3, 12):
                import ctypes

                # After a profile function, Python copies the snapshot back, unless that has been done.
                ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))
            for name in code.co_varnames + code.co_cellvars + code.co_freevars:
                snapshot.pop(name, None)
        return found


MISSING: Any = object()


def variable(frame: FrameType, name: str) -> Any:
    """What a name means in a frame; MISSING if nothing."""
    for scope in (variables(frame), frame.f_globals, frame.f_builtins):
        if name in scope:
            return scope[name]
    return MISSING
