"""Rules for putting frames together: `merge`, `join` and `concat`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import pandas as pd

from lineage_db.algebra import CONSTANT, Cell, union
from lineage_db.frames import store
from lineage_db.frames.calls import Call
from lineage_db.frames.pandas import io
from lineage_db.frames.pandas.views import (
    FRAME,
    FUNCTIONS,
    View,
    aligned,
    as_keys,
    is_across,
    joined_on_labels,
    listed,
    one_key,
    view,
    with_labels_of,
)
from lineage_db.frames.trace import LostError, Trace
from lineage_db.model import Subtype


def _of_key(how: str, left: Cell, right: Cell) -> Cell:
    """A key that both sides share has the values of the side whose rows all stay."""
    return right if how.startswith("right") else union([left, right]) if how == "outer" else left


def _joined(
    call: Call,
    left: View,
    right: View,
    how: str,
    on: tuple[list[Any] | None, list[Any] | None],
    suffixes: Any,
) -> Trace:
    """A side whose keys are None is joined by its index."""
    trace = left.trace.with_rows_of(right.trace)
    sides = []
    for side, keys in zip((left, right), on, strict=True):
        found = [one_key(call, side, key) for key in keys or ()]
        for each in found:
            trace = trace.reading(each)
        sides.append(list(side.trace.index) if keys is None else [each.cell for each in found])
    every_key = union([*sides[0], *sides[1]])
    trace = trace.steered(every_key, Subtype.JOIN)

    shared: dict[Hashable, Cell] = {}
    if len(sides[0]) == len(sides[1]):
        for at, pair in enumerate(zip(*sides, strict=True)):
            ours, theirs = (None if keys is None else keys[at] for keys in on)
            if not (isinstance(ours, Hashable) and isinstance(theirs, Hashable)) or isinstance(
                ours, pd.Series
            ):
                continue
            if ours == theirs or None in (ours, theirs):
                shared[theirs if ours is None else ours] = _of_key(how, *pair)
    cells: dict[Hashable, Cell] = {}
    is_same = {ours for ours, theirs in zip(on[0] or (), on[1] or (), strict=False) if _is_same(ours, theirs)}
    clashes = (set(left.names) & set(right.names)) - is_same
    for side, suffix in zip((left, right), suffixes, strict=True):
        for name, cell in zip(side.names, side.trace.cells, strict=True):
            label = f"{name}{suffix}" if name in clashes and suffix else name
            if label in cells and name not in is_same:
                raise LostError(f"several columns are called {label!r}")
            is_mixed = (
                None in on
                and name in shared
                and name not in clashes
                and how in ("outer", "right" if on[0] else "left")
            )
            cells[label] = shared[name] if name in is_same or is_mixed else cell
    if indicator := call["indicator"]:
        cells["_merge" if indicator is True else indicator] = every_key.through(Subtype.CONDITIONAL)
    known = shared | cells
    found_cells = (
        known[n] if n in known else call.doubt(f"the column {n}", [every_key, *cells.values()])
        for n in call.result.columns.tolist()
    )
    return trace.with_cells(found_cells)._replace(
        index=_index(call, left, right, how, on, shared), is_positional=True
    )


def _is_same(ours: Any, theirs: Any) -> bool:
    return pd.api.types.is_hashable(ours) and pd.api.types.is_hashable(theirs) and ours == theirs  # type: ignore[no-any-return]


def _index(
    call: Call, left: View, right: View, how: str, on: tuple[Any, Any], shared: dict[Hashable, Cell]
) -> tuple[Cell, ...]:
    names = call.result.index.names
    if on[0] is None and on[1] is None:
        if len(left.levels) == len(right.levels) == len(names):
            return tuple(
                _of_key(how, *pair) for pair in zip(left.trace.index, right.trace.index, strict=True)
            )
        return tuple((left if name in left.levels else right).level(name) for name in names)
    if None in on:
        return (left if on[1] is None else right).trace.index
    return tuple(shared.get(name, CONSTANT) if name is not None else CONSTANT for name in names)


@FRAME.on("merge")
@FUNCTIONS.on("merge merge_asof merge_ordered")
def _merge(call: Call) -> Trace:
    left, right = call.before or view(call["left"], call), view(call["right"], call)
    how = call["how"] or "left"
    if (call["left_by"] is not None and call.name == "merge_ordered") or (
        call["right_by"] is not None and call.name == "merge_ordered"
    ):
        raise LostError
    on = []
    for name in ("left", "right"):
        keys = as_keys(call["on"] if call["on"] is not None else call[f"{name}_on"])
        by = as_keys(call["by"] if call["by"] is not None else call[f"{name}_by"])
        if call[f"{name}_index"] and by:
            raise LostError
        on.append(None if call[f"{name}_index"] else keys + by)
    if on == [[], []] and how != "cross":
        on = [[name for name in left.names if name in right.names]] * 2
    return _joined(call, left, right, how, (on[0], on[1]), call["suffixes"])


@FRAME.on("join")
def _join(call: Call) -> Trace:
    this, other, how = call.before, call["other"], call["how"]
    if isinstance(other, list | tuple):
        return _side_by_side(call, [this, *(view(each, call) for each in other)], [call.subject, *other])
    right = view(other, call)
    if (
        call["on"] is None
        and how == "left"
        and this.trace.rows == right.trace.rows
        and this.trace.index == right.trace.index
        and call.subject.index.is_unique  # else the other side's rows decide how many there are
        and other.index.is_unique
    ):
        return _side_by_side(call, [this, right], [call.subject, other])
    on: tuple[Any, Any] = (
        ([], []) if how == "cross" else (None if call["on"] is None else listed(call["on"]), None)
    )
    sides = (call[name] if call.is_given(name) else "" for name in ("lsuffix", "rsuffix"))
    return _joined(call, this, right, how, on, call["suffixes"] if call.is_given("suffixes") else [*sides])


def _side_by_side(call: Call, views: list[View], frames: list[Any]) -> Trace:
    trace, cells = views[0].trace, list(views[0].trace.cells)
    index = trace.index
    for each, frame in zip(views[1:], frames[1:], strict=True):
        if "inner" in (call["join"], call["how"]):
            trace = trace.reading(each.trace)
        trace, picks = aligned(trace, each.trace, frame)
        cells += (union([cell, picks]) for cell in each.trace.cells)
        trace = (joined_on_labels if call["how"] == "left" else with_labels_of)(trace, each.trace)
        if call["how"] != "left" and len(each.trace.index) == len(index):
            index = tuple(map(union, zip(index, each.trace.index, strict=True)))
    rows = union(each.trace.rows for each in views)
    return trace.with_cells(cells)._replace(index=index, rows=rows)


@FUNCTIONS.on("concat")
def _concat(call: Call) -> Trace:
    given = call["objs"]
    labels = call["keys"]
    if type(reading := store.get(given)) is io.Reading:
        return io.read(call, reading, call.result)
    if isinstance(given, Iterator):
        given = next((found[0] for _, found in (call.seen or {}).values() if isinstance(found, tuple)), None)
        if given is None:
            raise LostError("the frames of an iterator are not known")
    elif isinstance(given, Mapping):
        given, labels = [given[key] for key in (given if labels is None else labels)], None
    frames = [frame for frame in given if frame is not None]
    views, result = [view(frame, call) for frame in frames], call.result
    if is_across(call):
        return _side_by_side(call, views, frames)
    if isinstance(result, pd.Series):
        cells = [union(each.trace.cell for each in views)]
    else:
        if any(each.labels is None for each in views):
            raise LostError("it mixes frames and Series")
        parts: dict[Hashable, set[Cell]] = {name: set() for name in result.columns.tolist()}
        if len(parts) < len(result.columns):
            raise LostError("several columns have one name")
        for each in views:
            for name, cell in zip(each.names, each.trace.cells, strict=True):
                parts.get(name, set()).add(cell)
        cells = list(map(union, parts.values()))
    traces = [each.trace for each in views]
    index: tuple[Cell, ...] = (CONSTANT,)
    if not call["ignore_index"]:
        if len({len(trace.index) for trace in traces}) > 1:
            index = (call.doubt("an index", [cell for trace in traces for cell in trace.index]),)
        else:
            index = tuple(map(union, zip(*(trace.index for trace in traces), strict=True)))
        index = (call.trace(labels, "keys").cell,) * (result.index.nlevels - len(index)) + index
    steering, rows = union({trace.steering for trace in traces}), union({trace.rows for trace in traces})
    return Trace(tuple(cells), steering, rows, index, True)
