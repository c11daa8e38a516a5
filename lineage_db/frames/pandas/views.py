"""A pandas frame, column or index with its trace, and how rules pick and line up their cells."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from lineage_db.algebra import CONSTANT, Cell, union
from lineage_db.frames import store
from lineage_db.frames.calls import Call, Rules
from lineage_db.frames.trace import LostError, Trace, lined_up, merged
from lineage_db.model import Subtype

#: For `DataFrame` and `Series`, which share most of their methods.
FRAME = Rules()
#: For `pandas` itself.
FUNCTIONS = Rules()


class View:
    """A followed object's labels and trace at one moment. It holds none of the object's values."""

    __slots__ = ("labels", "levels", "name", "trace")

    def __init__(self, value: Any, trace: Trace) -> None:
        self.trace = trace
        is_frame = isinstance(value, pd.DataFrame)
        #: None for a Series or an Index.
        self.labels: Any = value.columns if is_frame else None
        self.name: Hashable = None if is_frame else getattr(value, "name", None)
        self.levels: list[Hashable] = getattr(value, "index", value).names if hasattr(value, "ndim") else []

    @property
    def names(self) -> list[Hashable]:
        return [self.name] if self.labels is None else self.labels.tolist()

    def position(self, label: Hashable) -> int | None:
        """None if there is no such column."""
        if self.labels is None:
            return 0 if label == self.name else None
        if self.labels.nlevels > 1:
            under = self.under(label)
            if len(under) > 1:
                raise LostError(f"several columns are called {label!r}")
            return under[0] if under else None
        try:
            found = self.labels.get_loc(label)
        except (KeyError, TypeError, pd.errors.InvalidIndexError):
            return None
        if isinstance(found, int):
            return found
        positions = np.arange(len(self.labels))[found]
        if positions.size != 1:
            raise LostError(f"several columns are called {label!r}")
        return int(positions.item())

    def under(self, label: Hashable) -> list[int]:
        """The columns whose labels begin with this one. pandas' search would warn if they are unsorted."""
        start = label if isinstance(label, tuple) else (label,)
        return [at for at, whole in enumerate(self.labels.tolist()) if whole[: len(start)] == start]

    def column(self, label: Hashable) -> Cell:
        """A column, or else a level of the index."""
        position = self.position(label)
        return self.level(label) if position is None else self.trace.cells[position]

    def level(self, level: Hashable) -> Cell:
        return self.trace.index[self.level_position(level)]

    def level_position(self, level: Hashable) -> int:
        if level in self.levels:
            return self.levels.index(level)
        if isinstance(level, int):
            return level % len(self.levels)
        raise LostError(f"no column is known as {level!r}")

    def columns(self, labels: Any) -> Cell:
        """Some columns as one value; all of them for None."""
        return self.trace.cell if labels is None else union(map(self.column, self.listed(labels)))

    def listed(self, labels: Any) -> list[Any]:
        """A label or several, as a list."""
        if isinstance(labels, tuple) and self.labels is not None and self.position(labels) is not None:
            return [labels]
        return listed(labels)

    def cells_of(self, result: Any) -> list[Cell]:
        """The cells of an object whose columns are some of these, under their labels."""
        if self.labels is None:
            return [self.trace.cells[0]] * width(result)
        if not isinstance(result, pd.DataFrame):
            return [self.column(result.name)]
        labels = result.columns
        if labels is self.labels or labels.equals(self.labels):
            return list(self.trace.cells)
        return [self.column(label) for label in labels.tolist()]

    def narrowed(self, result: Any) -> Trace:
        """The trace of an object with the same rows and some of the columns."""
        return self.trace.with_cells(self.cells_of(result))

    @property
    def index(self) -> Cell:
        levels = self.trace.index
        return levels[0] if len(levels) == 1 else union(levels)


def view(value: Any, call: Call) -> View:
    """A frame or a column, whether it is followed or not."""
    trace = store.get(value)
    if type(trace) is not Trace or len(trace.cells) != width(value):
        unknown = call.unknown(f"an unfollowed {type(value).__name__}")
        is_plain = isinstance(getattr(value, "index", value), pd.RangeIndex)
        index = (CONSTANT if is_plain else unknown,) * getattr(value, "index", value).nlevels
        trace = Trace((unknown,) * width(value), rows=unknown, index=index)
    return View(value, trace)


def width(value: Any) -> int:
    return len(value.columns) if isinstance(value, pd.DataFrame) else 1


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if pd.api.types.is_list_like(value) else [value]


def as_keys(keys: Any) -> list[Any]:
    """Like `listed`, where one key may itself be a Series or an array."""
    return list(keys) if isinstance(keys, list | tuple) else [] if keys is None else [keys]


def is_across(call: Call) -> bool:
    """Whether the call's `axis` is that of the columns."""
    return call["axis"] in (1, "columns")


def called(call: Call, value: Any) -> Any:
    """An argument, or what it gave where pandas calls it with the frame."""
    if not callable(value):
        return value
    if not call.seen or id(value) not in call.seen:
        raise LostError("a function's result is not known")
    return call.seen[id(value)][1]


def aligned(base: Trace, other: Trace, value: Any) -> tuple[Trace, Cell]:
    """`lined_up` for pandas, which matches the rows of a Series or a frame by their labels."""
    if getattr(value, "ndim", 0) == 0 and not isinstance(value, list):
        return base.reading(other), CONSTANT
    if not isinstance(value, pd.Series | pd.DataFrame):
        return lined_up(base, other.positional())
    if other.index is not base.index and other.index != base.index:
        base = base.steered(union([*base.index, *other.index]), Subtype.JOIN)
    return lined_up(base, other)


def with_labels_of(base: Trace, other: Trace) -> Trace:
    """After an alignment that keeps the labels of both sides, so that `other` may have added rows."""
    has_every_row = base.rows == other.rows and base.steering is CONSTANT and not base.is_positional
    base = joined_on_labels(base, other)
    return base if has_every_row else base.reading(other)


def joined_on_labels(base: Trace, other: Trace) -> Trace:
    """Where two sides have different rows, their labels decide the order, and which rows are repeated."""
    return base if base.steering == other.steering else base.steered(union(other.index), Subtype.JOIN)


def spread(
    call: Call, base: Trace, labels: Iterable[Hashable] | None, value: Any
) -> tuple[Trace, list[Cell]]:
    """What an operand gives each of the columns with these labels, or the one column of a Series."""
    names = [None] if labels is None else list(labels)
    if labels is not None and isinstance(value, pd.DataFrame):
        other = view(value, call)
        base, picks = aligned(base, other.trace, value)
        found = (other.position(name) for name in names)
        return base, [CONSTANT if at is None else union([other.trace.cells[at], picks]) for at in found]
    if labels is not None and isinstance(value, dict):
        cells = []
        for name in names:
            trace = call.trace(value.get(name), name)
            base, picks = aligned(base, trace, value.get(name))
            cells.append(union([trace.cell, picks]))
        return base, cells
    trace = call.trace(value)
    if labels is not None and trace.entries is not None:
        return base.reading(trace), [trace.entries.get(name, CONSTANT) for name in names]
    if len(names) > 1 and trace.cell.flows and isinstance(value, list | tuple | np.ndarray):
        raise LostError("an array's columns are not known")
    base, picks = aligned(base, trace, value)
    return base, [union([trace.cell, picks])] * len(names)


def by_entry(call: Call, trace: Trace, labels: Iterable[Hashable], cells: Iterable[Cell]) -> Trace:
    """The trace of a Series with an entry for each of a frame's columns."""
    entries = dict(zip(labels, cells, strict=True))
    distinct = set(entries.values())
    whole = union(distinct) if len(distinct) < 2 else call.doubt("values of several columns", distinct)
    return Trace((whole,), trace.steering, entries=entries)


def as_column(trace: Trace) -> Trace:
    """A Series of `by_entry` as a frame's column. Like UNPIVOT's value, it is made of all the entries."""
    return trace if trace.entries is None else trace._replace(cells=(union(trace.entries.values()),))


def labelled_by_columns(call: Call, trace: Trace) -> Trace:
    """A frame with a row for each of another's columns. Its cells cannot say which row a label picks."""
    return trace._replace(index=(call.doubt("rows that were columns", trace.cells),))


def reindexed(call: Call, trace: Trace) -> Trace:
    """After `ignore_index=True`, where it was given."""
    return trace._replace(index=(CONSTANT,), is_positional=True) if call["ignore_index"] is True else trace


def key_trace(call: Call, this: View, keys: Any) -> Trace:
    """Keys as one value: labels of columns or of levels, or columns from elsewhere."""
    parts = keys if isinstance(keys, list) else [keys]
    return merged([one_key(call, this, key) for key in parts])


def one_key(call: Call, this: View, key: Any) -> Trace:
    if isinstance(key, pd.Series | pd.Index | np.ndarray | list):
        return call.trace(key)
    return Trace((this.column(key),))
