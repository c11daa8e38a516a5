"""How much SQL the planner takes on. Past a limit, a statement gets a TOO_COMPLEX gap."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

#: Not counting the repeated rows of a VALUES list, or a long IN list of literals.
MAX_TOKENS = 200_000
#: Brackets within brackets.
MAX_NESTING = 300
#: CTEs, subqueries, macros and temporary views that lead one to the next.
MAX_CHAIN = 1_000
#: Queries and macro calls resolved. Only nested recursion and macros that multiply get near it.
MAX_STEPS = 50_000

_FRAMES = 20_000
_deepening = threading.RLock()


@contextmanager
def deep_stack() -> Iterator[None]:
    """Room for the deepest statement within the limits. The setting is the process's, so it is put back."""
    with _deepening:
        before = sys.getrecursionlimit()
        sys.setrecursionlimit(max(before, _FRAMES))
        try:
            yield
        finally:
            sys.setrecursionlimit(before)
