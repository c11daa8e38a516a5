"""The user's functions that get whole columns or groups, and the rule for `groupby(...).apply`."""

from __future__ import annotations

from types import FrameType
from typing import Any

import pandas as pd

from lineage_db.algebra import CONSTANT, Cell, union
from lineage_db.frames import store, udfs, values
from lineage_db.frames.calls import Call
from lineage_db.frames.pandas.computing import fields
from lineage_db.frames.pandas.grouping import GROUPS, OPTIONS, Grouped, per_row, result_labels, summary
from lineage_db.frames.pandas.views import View, is_across
from lineage_db.frames.trace import NOTHING, LostError, Trace
from lineage_db.model import Subtype

#: What a function may call or read to get at the labels of its column or group.
_READING_LABELS = frozenset(
    "asfreq asof at first_valid_index idxmax idxmin index items keys last_valid_index loc reindex "  # noqa: SIM905
    "reset_index resample sort_index to_dict unstack xs".split()
)


def labels_read(function: Any, call: Call) -> Trace:
    """The index, and a group's key, if the function names what gives them."""
    keys: tuple[Cell, ...] = ()
    data: Any = call.before
    if isinstance(data, Grouped):
        keys, data = data.keys.cells, data.data
    elif not isinstance(data, View) or is_across(call) or call.name not in values.APPLIERS:
        return NOTHING
    elif call.name in ("map", "applymap") or (data.labels is None and call.name == "apply"):
        return NOTHING  # it gets single values
    names = udfs.names_used(function) - set(data.names)
    cell = union([*(data.trace.index if names & _READING_LABELS else ()), *(keys if "name" in names else ())])
    return NOTHING if cell is CONSTANT else Trace((cell.through(Subtype.TRANSFORMATION),))


class FirstGroup:
    """Follows the first group through a function with no branches, which treats all groups alike."""

    def __init__(self, call: Call, groups: Grouped) -> None:
        self.code = call.first.__code__
        self._library, self._data = call.library, groups.data
        #: What the function gave: a frame, a Series, or else a plain value.
        self.given: View | Trace | None = None

    @classmethod
    def of(cls, call: Call, groups: Grouped) -> FirstGroup | None:
        """None where the function's code tells its columns, or where the groups may go different ways."""
        function = call.first
        if groups.data.labels is None or not udfs.is_straight(function):
            return None
        if "name" in udfs.names_used(function) - set(groups.data.names):
            return None  # a group's name is its key, and no call shows where that goes
        try:
            fields(groups.data, function)
        except LostError:
            return cls(call, groups)
        return None if {"Series", "DataFrame"}.isdisjoint(function.__code__.co_names) else cls(call, groups)

    def start(self, group: Any) -> None:
        self._library.keep(group, self._data.narrowed(group), None)

    def end(self, result: Any, frame: FrameType) -> None:
        if not values.is_frame(result):
            self.given = values.returned(frame)
        elif type(trace := store.get(result)) is Trace:
            self.given = View(result, trace)


@GROUPS.on("apply")
def _apply(call: Call) -> Trace:
    if isinstance(call.subject, pd.core.resample.Resampler):
        return GROUPS["agg"](call)  # type: ignore[no-any-return]
    data: View = call.before.data
    given = call.sample.given if isinstance(call.sample, FirstGroup) else None
    if isinstance(given, View):
        return _of_frames(call, given)
    if data.labels is not None and sum(not is_key for _, is_key in result_labels(call)) > 1:
        raise LostError("the function gives several columns")
    if given is None:
        cell = data.trace.cell if data.labels is None else union(map(data.column, fields(data, call.first)))
        extra = call.rest(*OPTIONS)
        given = extra.with_cells([union([cell, extra.cell])])
    return _of_one_column(call, given)


def _has_a_row_a_group(call: Call) -> bool:
    names, keys = call.result.index.names, call.before.keys.names
    return list(names) == list(keys) or any(is_key for _, is_key in result_labels(call))


def _of_one_column(call: Call, given: Trace) -> Trace:
    labels = result_labels(call)
    if _has_a_row_a_group(call):
        cells = [None if is_key else given.cell.through(Subtype.AGGREGATION) for _, is_key in labels]
        return summary(call, cells).reading(given).positional()
    return per_row(call, [given.cell.through(Subtype.TRANSFORMATION)] * len(labels)).reading(given)


def _of_frames(call: Call, given: View) -> Trace:
    """The function gave a frame or a Series for each group."""
    this: Grouped = call.before
    trace, result = given.trace, call.result
    if trace.entries is not None and result.ndim > 1:
        cells = [None if is_key else trace.entries[label] for label, is_key in result_labels(call)]
        return summary(call, cells).reading(trace).positional()
    if trace.entries is not None or (given.labels is None) != (result.ndim == 1):
        raise LostError("the function's Series became columns")
    added = result.index.nlevels - len(trace.index)
    keys = this.keys.cells if getattr(call.subject, "as_index", True) else (union(this.keys.cells),)
    if added not in (0, len(keys)):
        raise LostError("its index is not known")
    untouched = set(this.data.trace.cells)
    found = (cell if cell in untouched else this.window(cell) for cell in given.cells_of(result))
    trace = this.trace.reading(trace).with_cells(found)
    return trace._replace(index=keys[:added] + given.trace.index, is_positional=True)
