"""Follows columns through pandas, polars and Arrow while the program runs. `docs/frames.md` has the design.

This module is on every connection's path, so it imports nothing until the user has imported a library.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from typing import Any

#: The modules whose readers of files are watched from the start.
_MODULES = frozenset(
    ("pandas", "polars", *(f"pyarrow.{name}" for name in ("csv", "feather", "json", "orc", "parquet")))
)
#: Called before anything is watched.
ON_START: list[Callable[[], None]] = []
_at_any_price: bool | None = None


def switch_on(*, at_any_price: bool) -> None:
    """Follow frames for the rest of the process. `at_any_price` does so in full on Python 3.11 too."""
    global _at_any_price
    if sys.version_info >= (3, 12):
        is_due = _at_any_price is None
    else:
        is_due = at_any_price and sys.getprofile() is None  # each thread has its own
    _at_any_price = at_any_price or bool(_at_any_price)
    if is_due:
        if not any(isinstance(finder, _ImportWatcher) for finder in sys.meta_path):
            sys.meta_path.insert(0, _ImportWatcher())
        if at_any_price or not _MODULES.isdisjoint(sys.modules):
            start()


def start(imported: str = "") -> None:
    """Watch the readers of the libraries that have been imported, as `imported` has just been."""
    from lineage_db.frames import following

    while ON_START:
        ON_START.pop()()
    following.watch_readers(at_any_price=bool(_at_any_price), imported=imported)


class _ImportWatcher:
    """Notices when the program has imported a frame library. It leaves the finding to the other finders."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in _MODULES:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader: Any = spec and spec.loader
        if getattr(loader, "name", None) == name:  # this loader serves no other module

            def exec_module(module: Any) -> None:
                del loader.exec_module
                loader.exec_module(module)
                start(name)

            loader.exec_module = exec_module
        return spec
