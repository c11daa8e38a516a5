"""Starts a frame at its origin, and says what is known of one when SQL reads it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from lineage_db.frames import store, values, watch
from lineage_db.frames.trace import Result, Trace, doubt

_CHANGED = "a column that Python has changed, which takes Python 3.12 or frames=True to follow"


class Followed(NamedTuple):
    """A frame's names and their lineage, at one moment."""

    names: Sequence[str]
    trace: Trace


class _Sealed(NamedTuple):
    """The state of a frame whose calls are not watched."""

    trace: Trace
    seal: Any


def watch_readers(*, at_any_price: bool, imported: str = "") -> None:
    """A package that is still being imported is left for later, unless it is `imported`."""
    if watch.start(at_any_price=at_any_price):
        for package in ("pandas", "polars", "pyarrow"):
            spec = getattr(sys.modules.get(package), "__spec__", None)
            if spec is not None and (package == imported or not getattr(spec, "_initializing", False)):
                watch.guarded(partial(_watch_readers_of, package))


def _watch_readers_of(package: str) -> None:
    if library := values.library(package):
        library.watch_readers()


def begin(frame: Any, origin: Result) -> None:
    """Follow a frame that has the columns of a query's result."""
    library = values.library_of(frame)
    if library is None:
        return
    origin.names = tuple(library.names(frame))
    trace = Trace.of(origin, map(str, range(len(origin.names))))
    if watch.is_watching():
        library.activate()
        library.keep(frame, library.start(frame, trace), None)
    else:
        store.put(frame, _Sealed(trace, library.seal(frame)))


def followed(frame: Any) -> Followed | None:
    """None for a frame that is not followed, or that is made of constants alone."""
    state = store.get(frame)
    library = None if state is None else values.library_of(frame)
    if library is None:
        return None
    if type(state) is _Sealed:
        changed = doubt(_CHANGED, is_bounded=False)
        cells = (
            changed if at is None else state.trace.cells[at] for at in library.unchanged(frame, state.seal)
        )
        return Followed(library.names(frame), state.trace.with_cells(cells))
    found = library.columns(frame) if watch.is_watching() else None
    return Followed(*found) if found and has_origins(found[1]) else None


def has_origins(trace: Trace) -> bool:
    return any(cell.flows or any(each.origins for each in cell.warnings) for cell in trace.parts())


def being_inserted() -> Followed | None:
    """The frame whose rows a library's `to_sql` is inserting right now, in this thread."""
    call = watch.under_way("to_sql", "write_database")
    found = call and call.before and call.library.inserted(call)
    return Followed(*found) if found and has_origins(found[1]) else None


def either(then: Followed, now: Followed) -> Followed:
    """A frame as it was, where a reader may or may not see what has been written into it since."""
    cells = dict(zip(now.names, now.trace.cells, strict=True))
    message = "a column that was changed after DuckDB was given its frame"
    pairs = ((old, cells.get(name, old)) for name, old in zip(then.names, then.trace.cells, strict=True))
    return Followed(
        then.names,
        then.trace.with_cells(old if old == new else doubt(message, [old, new]) for old, new in pairs),
    )
