"""Rules for picking rows and columns, for their order, and for their labels."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from lineage_db.algebra import CONSTANT, Cell, union
from lineage_db.frames import values
from lineage_db.frames.calls import Call, Rules
from lineage_db.frames.pandas.computing import INDEX, combined, leave
from lineage_db.frames.pandas.views import (
    FRAME,
    View,
    as_column,
    by_entry,
    called,
    is_across,
    key_trace,
    labelled_by_columns,
    listed,
    one_key,
    reindexed,
)
from lineage_db.frames.trace import NOTHING, LostError, Trace, merged
from lineage_db.model import Subtype

#: For `.loc`, `.iloc`, `.at` and `.iat`.
INDEXER = Rules()
EVERYTHING = slice(None)


def is_mask(key: Any) -> bool:
    if isinstance(key, list):
        return bool(key) and isinstance(key[0], bool | np.bool_)
    if getattr(key, "ndim", 0) != 1:
        return False
    return key.dtype.kind == "b" or (key.dtype == object and pd.api.types.infer_dtype(key) == "boolean")  # type: ignore[no-any-return]


def is_everything(key: Any) -> bool:
    return isinstance(key, slice) and key.start is None and key.stop is None and key.step is None


def chooser(call: Call, this: View, key: Any, *, by_label: bool) -> Trace:
    """What decides which rows a key picks."""
    if is_everything(key):
        return NOTHING
    trace = call.trace(key, values.TARGET)
    if by_label and not is_mask(key) and this.index is not CONSTANT:
        return merged([trace, Trace((this.index,))])
    return trace


def _rows(call: Call, this: View, trace: Trace, key: Any, *, by_label: bool) -> Trace:
    if is_everything(key):
        return trace
    trace = trace.steered_by(chooser(call, this, key, by_label=by_label), Subtype.FILTER)
    return trace if by_label or is_mask(key) else trace.positional()


def _with_levels(this: View, trace: Trace, result: Any) -> Trace:
    """With the levels of the index that a result has kept."""
    levels = result.index.names if isinstance(result, pd.Series | pd.DataFrame) else this.levels
    if len(levels) == len(this.levels):
        return trace
    if None in levels:
        return trace._replace(index=trace.index[-len(levels) :])
    return trace._replace(index=tuple(map(this.level, levels)))


def _of_series(call: Call, this: View, key: Any, *, by_label: bool) -> Trace:
    trace = this.trace
    if trace.entries is not None and getattr(call.result, "ndim", 0) == 0:
        cell = trace.entries[key] if by_label else list(trace.entries.values())[key]
        return trace.with_cells([cell])
    return _with_levels(
        this, _rows(call, this, trace._replace(entries=None), key, by_label=by_label), call.result
    )


@FRAME.on("__getitem__ get")
def _getitem(call: Call) -> Trace:
    this: View = call.before
    key, result = called(call, call["key"]), call.result
    if this.labels is None:
        return _of_series(call, this, key, by_label=not isinstance(key, slice) or this.index is not CONSTANT)
    if type(key) is str and isinstance(result, pd.Series):
        return this.trace.with_cells((this.column(key),))
    if call.name == "get" and result is call["default"]:
        return call.trace(result)
    if isinstance(key, pd.DataFrame):
        return combined(call, this, [(key, Subtype.CONDITIONAL)], Subtype.TRANSFORMATION)
    if isinstance(key, slice) or is_mask(key):
        is_by_label = isinstance(key, slice) and not isinstance(key.start or key.stop or 0, int)
        return _rows(call, this, this.trace, key, by_label=is_by_label)
    if isinstance(result, pd.Series):
        return this.trace.with_cells([this.column(key)])
    if result.columns.nlevels < this.labels.nlevels:
        return this.trace.with_cells(this.trace.cells[at] for at in positions(this, key, by_label=True))
    return this.narrowed(result)


def positions(this: View, key: Any, *, by_label: bool) -> list[int]:
    """The columns that a key picks, found by letting pandas pick among their numbers."""
    if by_label and type(key) is str and this.labels.nlevels == 1 and (at := this.position(key)) is not None:
        return [at]
    if by_label and this.labels.nlevels > 1 and not is_mask(key):
        if found := [at for label in (key if isinstance(key, list) else [key]) for at in this.under(label)]:
            return found
        raise LostError("its columns are not known")
    numbers = pd.Series(np.arange(len(this.labels)), index=this.labels)
    return np.atleast_1d(numbers.loc[key] if by_label else numbers.iloc[key]).tolist()  # type: ignore[no-any-return]


def split_key(call: Call, this: View, key: Any) -> tuple[Any, Any]:
    """An indexer's key for the rows, and that for the columns."""
    key = called(call, key)
    if type(key) is not tuple or this.labels is None:
        return key, EVERYTHING
    if len(key) != 2 or getattr(call.indexer, "axis", None) is not None:
        raise LostError("the key has too many parts")
    rows, columns = called(call, key[0]), called(call, key[1])
    is_pair = pd.api.types.is_scalar(rows) and pd.api.types.is_scalar(columns)
    may_be_one_row = is_pair and len(this.levels) > 1 and call.indexer.name == "loc"
    if may_be_one_row and (columns in call.subject.index.levels[1] or columns not in this.labels):
        return key, EVERYTHING
    return rows, columns


@INDEXER.on("__getitem__")
def _locate(call: Call) -> Trace:
    this: View = call.before
    by_label = call.indexer.name in ("loc", "at")
    rows, columns = split_key(call, this, call["key"])
    if this.labels is None:
        return _of_series(call, this, rows, by_label=by_label)
    result = call.result
    trace = _rows(call, this, this.trace, rows, by_label=by_label)
    cells = list(trace.cells)
    if not is_everything(columns):
        cells = [cells[at] for at in positions(this, columns, by_label=by_label)]
    if isinstance(result, pd.Series) and not pd.api.types.is_scalar(columns) and type(columns) is not tuple:
        return by_entry(call, trace, result.index.tolist(), cells)
    return _with_levels(this, trace.with_cells(cells), result)


@FRAME.on("copy __copy__ __deepcopy__ add_prefix add_suffix rename_axis set_flags")
def _same(call: Call) -> Trace:
    return call.before.trace  # type: ignore[no-any-return]


@FRAME.on("to_frame")
def _to_frame(call: Call) -> Trace:
    trace: Trace = call.before.trace
    return trace if trace.entries is None else labelled_by_columns(call, as_column(trace))


@FRAME.on("rename")
def _rename(call: Call) -> Trace:
    this: View = call.before
    mapper = call["index"] if call["index"] is not None else None if is_across(call) else call["mapper"]
    if not (callable(mapper) or isinstance(mapper, dict | pd.Series)):
        return this.trace
    return _with_index(this.trace._replace(entries=None), call.trace(mapper))


def _with_index(trace: Trace, extra: Trace = NOTHING) -> Trace:
    index = (union([level, extra.cell]).through(Subtype.TRANSFORMATION) for level in trace.index)
    return trace.reading(extra)._replace(index=tuple(index))


@FRAME.on("to_period to_timestamp tz_convert tz_localize")
def _convert_index(call: Call) -> Trace:
    return call.before.trace if is_across(call) else _with_index(call.before.trace)


@FRAME.on("select_dtypes")
def _some_columns(call: Call) -> Trace:
    return call.before.narrowed(call.result)  # type: ignore[no-any-return]


@FRAME.on("filter")
def _filter(call: Call) -> Trace:
    this: View = call.before
    if this.labels is not None and call["axis"] not in (0, "index"):
        return this.narrowed(call.result)
    return this.trace.steered(this.index, Subtype.FILTER)._replace(entries=None)


@FRAME.on("squeeze")
def _squeeze(call: Call) -> Trace:
    if len(call.before.trace.cells) > 1 and call.result.ndim < 2:
        return by_entry(call, call.before.trace, call.before.names, call.before.trace.cells)
    return call.before.trace  # type: ignore[no-any-return]


@FRAME.on("drop")
def _drop(call: Call) -> Trace:
    this: View = call.before
    rows = call["index"] if call["index"] is not None else None if is_across(call) else call["labels"]
    trace = this.narrowed(call.result)
    if rows is None:
        return trace
    return trace.steered_by(merged([call.trace(rows), Trace((this.index,))]), Subtype.FILTER)


@FRAME.on("head tail take sample first last truncate at_time between_time")
def _some_rows(call: Call) -> Trace:
    this: View = call.before
    if is_across(call):
        return this.narrowed(call.result)
    weights = call["weights"]
    chosen = [
        call.rest("weights", "random_state"),
        NOTHING if weights is None else key_trace(call, this, weights),
    ]
    if call.name not in ("head", "tail", "take", "sample"):
        chosen.append(Trace((this.index,)))
    return reindexed(call, this.narrowed(call.result).steered_by(merged(chosen), Subtype.FILTER).positional())


@FRAME.on("dropna")
def _dropna(call: Call) -> Trace:
    this: View = call.before
    if is_across(call):
        return this.narrowed(call.result)
    return reindexed(call, this.narrowed(call.result).steered(this.columns(call["subset"]), Subtype.FILTER))


@FRAME.on("drop_duplicates")
def _drop_duplicates(call: Call) -> Trace:
    this: View = call.before
    trace = this.narrowed(call.result).steered(this.columns(call["subset"]), Subtype.GROUP_BY)
    return reindexed(call, trace.positional())


@FRAME.on("sort_values nlargest nsmallest")
def _sort(call: Call) -> Trace:
    this: View = call.before
    trace = this.narrowed(call.result)
    if this.labels is None and this.trace.entries is not None and not call["ignore_index"]:
        labels, whole = call.result.index.tolist(), as_column(this.trace)
        return by_entry(
            call, whole.steered(whole.cell, Subtype.SORT), labels, map(this.trace.entries.__getitem__, labels)
        )
    if is_across(call):
        return trace
    by = this.columns(call["by"] if call.name == "sort_values" else call["columns"])
    trace = trace.steered(by, Subtype.SORT).steered_by(call.trace(call["key"]), Subtype.SORT)
    if call.name != "sort_values":
        trace = trace.steered_by(call.trace(call["n"]), Subtype.FILTER).positional()
    return reindexed(call, trace)


@FRAME.on("sort_index")
def _sort_index(call: Call) -> Trace:
    this: View = call.before
    trace = this.narrowed(call.result)
    return trace if is_across(call) else reindexed(call, trace.steered(this.index, Subtype.SORT))


@FRAME.on("xs")
def _cross_section(call: Call) -> Trace:
    this: View = call.before
    if is_across(call) or (this.labels is not None and call.result.ndim == 1):
        raise LostError
    trace = this.narrowed(call.result).steered(this.index, Subtype.FILTER)
    return _with_levels(this, trace.steered_by(call.trace(call["key"]), Subtype.FILTER), call.result)


@FRAME.on("reindex asfreq")
def _reindex(call: Call) -> Trace:
    this: View = call.before
    result, fill = call.result, call.trace(call["fill_value"]) if call.is_given("fill_value") else NOTHING
    found = [0] if this.labels is None else [this.position(label) for label in result.columns.tolist()]
    cells = (union([CONSTANT if at is None else this.trace.cells[at], fill.cell]) for at in found)
    trace = this.trace.reading(fill).with_cells(cells)
    if call.name == "asfreq":
        return _with_index(trace.steered(this.index, Subtype.JOIN))
    rows = call["index"] if call["index"] is not None else None if is_across(call) else call["labels"]
    if rows is None:
        return trace
    new = call.trace(rows, is_data=True)
    trace = trace.reading(new).steered(union([new.cell, this.index]), Subtype.JOIN)
    return trace._replace(index=levels_of(new, result.index.nlevels))


def levels_of(labels: Trace, count: int) -> tuple[Cell, ...]:
    """The cells of an index that is made of a value."""
    return labels.index if count > 1 and len(labels.index) == count else (labels.cell,) * count


@FRAME.on("reset_index")
def _reset_index(call: Call) -> Trace:
    this: View = call.before
    trace, every = as_column(this.trace) if call.result.ndim > 1 else this.trace, range(len(this.levels))
    moved = every if call["level"] is None else sorted(map(this.level_position, listed(call["level"])))
    kept = tuple(trace.index[at] for at in every if at not in moved)
    cells = trace.cells if call["drop"] else (*(trace.index[at] for at in moved), *trace.cells)
    return Trace(cells, trace.steering, trace.rows, kept or (CONSTANT,), trace.is_positional or not kept)


@FRAME.on("set_index")
def _set_index(call: Call) -> Trace:
    this: View = call.before
    given = call["keys"] if isinstance(call["keys"], list) else [call["keys"]]
    parts = [one_key(call, this, key) for key in given]
    index = (*(this.trace.index if call["append"] else ()), *(part.cell for part in parts))
    return this.narrowed(call.result).reading(merged(parts))._replace(index=index)


@FRAME.on("set_axis")
def _set_axis(call: Call) -> Trace:
    return relabelled(call, call["labels"], across=is_across(call))


def relabelled(call: Call, labels: Any, *, across: bool, key: Hashable = None) -> Trace:
    trace: Trace = call.before.trace
    if across:
        return trace
    new = call.trace(labels, key, is_data=True)
    index = levels_of(new, call.result.index.nlevels)
    return trace.reading(new)._replace(index=index, entries=None, is_positional=True)


@FRAME.on("droplevel swaplevel reorder_levels")
def _rearrange_levels(call: Call) -> Trace:
    this: View = call.before
    if is_across(call):
        return this.trace
    if call.name == "droplevel":
        gone = set(map(this.level_position, listed(call["level"])))
        return this.trace._replace(index=tuple(c for at, c in enumerate(this.trace.index) if at not in gone))
    return this.trace._replace(index=tuple(map(this.level, call.result.index.names)))


@FRAME.on("explode repeat")
def _more_rows(call: Call) -> Trace:
    this: View = call.before
    if call.name == "repeat":
        return this.trace.steered_by(call.trace(call["repeats"]), Subtype.JOIN)
    names = this.names if this.labels is None else this.listed(call["column"])
    pairs = zip(this.names, this.trace.cells, strict=True)
    cells = (cell.through(Subtype.TRANSFORMATION) if name in names else cell for name, cell in pairs)
    return reindexed(call, this.trace.with_cells(cells).steered(this.columns(names), Subtype.JOIN))


@FRAME.on("items", per_item=True)
def _items(call: Call) -> Trace | None:
    this: View = call.before
    if this.labels is None:
        return this.trace.with_cells([union([this.trace.cell, this.index])])
    label, column = call.result
    call.library.keep(column, this.trace.with_cells([this.column(label)]), call)
    return None


INDEX.ignore(
    "dtype dtypes empty equals get_loc get_indexer get_indexer_for has_duplicates identical inferred_type "
    "is_ is_monotonic_decreasing is_monotonic_increasing is_unique memory_usage name names nbytes ndim "
    "nlevels shape size view slice_indexer slice_locs start stop step freq tz unit __getitem__ __getstate__ "
    "__len__"
)


@INDEX.on("get_level_values")
def _level(call: Call) -> Trace:
    this: View = call.before
    return this.trace.with_cells([this.level(call["level"])])


@INDEX.on("to_series to_frame")
def _index_as_columns(call: Call) -> Trace:
    trace: Trace = call.before.trace
    return trace.with_cells(trace.index) if call.name == "to_frame" else trace


def _of_index(call: Call) -> Trace:
    """An index's other methods and properties give labels, masks or positions that are made of it."""
    if isinstance(call.result, tuple) or call.result is None:
        return leave(call)  # type: ignore[no-any-return]
    trace = merged([call.before.trace, call.rest()]).through(Subtype.TRANSFORMATION)
    if isinstance(call.result, pd.Series):
        raise LostError
    count = len(call.result.columns) if isinstance(call.result, pd.DataFrame) else 1
    return trace.with_cells([trace.cell] * count)


INDEX.default = _of_index
