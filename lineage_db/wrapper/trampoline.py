"""Calls DuckDB as if from the user's own frame.

DuckDB finds the DataFrames that SQL names among its caller's variables. A frame of ours in between would
hide those, and offer ours as tables. So the call is made from a frame with the user's variables.
"""

from __future__ import annotations

import os
import sys
import threading
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import partial
from types import FrameType
from typing import Any, cast

from lineage_db.engine.compat import RELAY_FILES

_OPTIMIZED = 0x1
#: Before 3.13, reading `f_locals` leaves a copy of a function's variables on its frame.
_LEAVES_A_COPY = sys.version_info < (3, 13)
_WRAPPER = os.path.dirname(__file__) + os.sep


class _Waiting(threading.local):
    """A stack, since a finalizer or a signal handler may make a call of its own in between."""

    def __init__(self) -> None:
        self.calls: list[Callable[[], Any]] = []


_waiting = _Waiting()
# It goes in as a constant, since any variable would be visible as a table. There is one code object for all
# calls: a new one each time costs a fifth of `SELECT 1`.
_CODE = compile("(0.5).calls.pop()()", "<lineage_db>", "eval")
assert _CODE.co_consts == (0.5,)
_CODE = _CODE.replace(co_consts=(_waiting,))


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    frame = _above(sys._getframe(1))
    variables = _locals(frame)
    _waiting.calls.append(partial(function, *args, **kwargs))
    return eval(_CODE, frame.f_globals, variables)


def call_at_line(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Like `call`, for a function that may warn: the warning names the user's line."""
    frame = _above(sys._getframe(1))
    code = _CODE.replace(
        co_name="<lineage_db>", co_filename=frame.f_code.co_filename, co_firstlineno=frame.f_lineno
    )
    _waiting.calls.append(partial(function, *args, **kwargs))
    return eval(code, frame.f_globals, _locals(frame))


def variable(name: str) -> object:
    """What DuckDB finds under a name that is not in the catalog; None if nothing."""
    return _seen_from(sys._getframe(1)).get(name)


def variables() -> Mapping[str, Any]:
    """All that `variable` finds."""
    return _seen_from(sys._getframe(1))


def _seen_from(frame: FrameType) -> Mapping[str, Any]:
    while not _is_hook(frame) and frame.f_back is not None:
        frame = frame.f_back
    caller = _above(frame)
    return ChainMap(cast(dict[str, Any], _locals(caller)), caller.f_globals)


def _is_hook(frame: FrameType) -> bool:
    """Libraries may stand between the planner's frames, but never between a hook and its caller."""
    return frame.f_code.co_filename.startswith(_WRAPPER)


def _above(frame: FrameType) -> FrameType:
    while (file := frame.f_code.co_filename).startswith(_WRAPPER) or file in RELAY_FILES:
        if frame.f_back is None:
            break
        frame = frame.f_back
    return frame


def _locals(frame: FrameType) -> Mapping[str, Any]:
    snapshot, code = frame.f_locals, frame.f_code
    if not code.co_flags & _OPTIMIZED:
        return snapshot
    variables = dict(snapshot)
    # The copy would keep objects alive after `del`. It stays only if someone holds `locals()`.
    if _LEAVES_A_COPY and sys.getrefcount(snapshot) == 3:
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            snapshot.pop(name, None)
    return variables
