"""Calls DuckDB as if from the user's own frame.

DuckDB finds the DataFrames that SQL names among its caller's variables. A frame of ours in between would
hide those, and offer ours as tables. So the call is made from a frame with the user's variables.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from lineage_db.engine.compat import RELAY_FILES

_OPTIMIZED = 0x1
#: Before 3.13, reading `f_locals` leaves a copy of a function's variables on its frame.
_LEAVES_A_COPY = sys.version_info < (3, 13)
_FOLDER = os.path.dirname(__file__)
_PASSING = RELAY_FILES | {os.path.join(_FOLDER, name) for name in os.listdir(_FOLDER)}

# The function to call goes in as a constant, since any variable would be visible as a table.
_CODE = compile("(0.5).__call__()", "<lineage_db>", "eval")
assert _CODE.co_consts == (0.5,)


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    frame: FrameType = sys._getframe(1)
    while frame.f_code.co_filename in _PASSING and frame.f_back is not None:
        frame = frame.f_back
    code = _CODE.replace(co_consts=(partial(function, *args, **kwargs),))
    variables = frame.f_locals
    if frame.f_code.co_flags & _OPTIMIZED:
        snapshot, variables = variables, dict(variables)
        # The copy would keep objects alive after `del`. It stays only if someone holds `locals()`.
        if _LEAVES_A_COPY and sys.getrefcount(snapshot) == 3:
            for name in (*frame.f_code.co_varnames, *frame.f_code.co_cellvars, *frame.f_code.co_freevars):
                snapshot.pop(name, None)
    return eval(code, frame.f_globals, variables)
