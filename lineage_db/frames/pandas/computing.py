"""Rules for the methods that compute values: cell by cell, along a column, or over all of it."""

from __future__ import annotations

from types import BuiltinFunctionType, FrameType
from typing import Any

import numpy as np
import pandas as pd

from lineage_db.algebra import CONSTANT, Cell, union
from lineage_db.frames import udfs
from lineage_db.frames.calls import Call, Rules
from lineage_db.frames.pandas.views import (
    FRAME,
    FUNCTIONS,
    View,
    aligned,
    as_column,
    by_entry,
    called,
    is_across,
    labelled_by_columns,
    spread,
    view,
    width,
    with_labels_of,
)
from lineage_db.frames.trace import LostError, Trace, merged
from lineage_db.frames.values import SCALARS, Path
from lineage_db.model import Subtype

#: For `.str`, `.dt`, `.cat`, `.list` and `.struct`, all of whose methods work cell by cell.
ACCESSOR = Rules()
INDEX = Rules()

_ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor"
REDUCTIONS = (
    "sum prod product mean median min max std var sem skew kurt kurtosis count nunique any all quantile"
)
#: They hide the values that they are made of.
MASKING = frozenset(("count", "nunique", "size"))
#: Their result has the subject's rows, whatever labels their operands have.
_KEEPING_LABELS = ("__getitem__", "between", "case_when", "clip", "fillna", "isin", "mask", "where")
_OPTIONS = ("axis", "inplace", "level", "copy", "errors", "numeric_only", "skipna", "na_action")

FRAME.ignore(
    "attrs axes columns dtype dtypes empty flags index info keys memory_usage name nbytes ndim shape size "
    "boxplot hist plot style equals pipe assign"
)


def combined(call: Call, this: View, operands: list[tuple[Any, Subtype]], own: Subtype) -> Trace:
    """Each column of the result is made of its namesake in the subject, and of the operands."""
    result, trace = call.result, this.trace
    if trace.entries is not None and isinstance(result, pd.Series):
        labels, cells = result.index.tolist(), [trace.entries.get(n, CONSTANT) for n in result.index.tolist()]
    elif this.labels is not None and isinstance(result, pd.DataFrame):
        labels = result.columns.tolist()
        if result.columns.equals(this.labels):
            cells = list(trace.cells)
        else:
            cells = [CONSTANT if (at := this.position(n)) is None else trace.cells[at] for n in labels]
    else:
        labels, cells = None, [trace.cell]
    cells = [cell.through(own) for cell in cells]
    index = trace.index
    for value, subtype in operands:
        trace, added = spread(call, trace, labels, value)
        cells = [union([cell, more.through(subtype)]) for cell, more in zip(cells, added, strict=True)]
        if isinstance(value, pd.Series | pd.DataFrame):
            other = call.trace(value)
            if call.name not in _KEEPING_LABELS and not call.mutates and other.entries is None:
                trace = with_labels_of(trace, other)
            trace = trace.positional() if other.is_positional else trace
            if other.index != index and len(other.index) == len(index) and other.entries is None:
                index = tuple(union(pair) for pair in zip(index, other.index, strict=True))
    if this.trace.entries is not None and labels is not None:
        return by_entry(call, trace, labels, cells)
    if isinstance(result, pd.DataFrame) and labels is None:
        cells *= len(result.columns)
    return Trace(tuple(cells), trace.steering, trace.rows, index, trace.is_positional)


def _operands(call: Call, *but: str) -> list[tuple[Any, Subtype]]:
    return [(value, Subtype.TRANSFORMATION) for _, value in call.given(*_OPTIONS, *but)]


@FRAME.on(" ".join(f"__{side}{name}__" for name in _ARITHMETIC.split() for side in ("", "r")))
@FRAME.on(" ".join(f"__i{name}__" for name in _ARITHMETIC.split()), mutates=True)
@FRAME.on("__eq__ __ne__ __lt__ __le__ __gt__ __ge__ __neg__ __pos__ __abs__ __invert__ __round__")
@FRAME.on("add radd sub subtract rsub mul multiply rmul div divide rdiv truediv rtruediv floordiv rfloordiv")
@FRAME.on(
    "mod rmod pow rpow eq ne lt le gt ge abs round clip between isna isnull notna notnull combine_first"
)
def _cell_by_cell(call: Call) -> Trace:
    this: View = call.before
    if this.labels is None and isinstance(call.result, pd.DataFrame):
        return combined(
            call, view(call.first, call), [(call.subject, Subtype.TRANSFORMATION)], Subtype.TRANSFORMATION
        )
    return combined(call, this, _operands(call), Subtype.TRANSFORMATION)


@FRAME.on("combine")
def _combine(call: Call) -> Trace:
    if call.before.labels is not None:
        raise LostError
    return combined(call, call.before, _operands(call), Subtype.TRANSFORMATION)


@FRAME.on("fillna")
def _fillna(call: Call) -> Trace:
    this, value = call.before, call["value"]
    trace = combined(call, this, _operands(call, "method", "limit"), Subtype.TRANSFORMATION)
    if isinstance(value, dict):
        trace = _only(call, trace, value)
    return trace.positional() if call["method"] or call["limit"] else trace


def _only(call: Call, trace: Trace, labels: Any) -> Trace:
    """With the other columns as they were."""
    this: View = call.before
    if this.labels is None:
        return trace
    pairs = zip(this.names, this.trace.cells, trace.cells, strict=True)
    return trace.with_cells(new if name in labels else old for name, old, new in pairs)


@FRAME.on("astype convert_dtypes infer_objects")
def _cast(call: Call) -> Trace:
    trace = combined(call, call.before, [], Subtype.TRANSFORMATION)
    return _only(call, trace, call["dtype"]) if isinstance(call["dtype"], dict | pd.Series) else trace


@FRAME.on("replace")
def _replace(call: Call) -> Trace:
    this: View = call.before
    old = call["to_replace"]
    trace = _with(this.trace, merged([_lookup(call, value) for _, value in call.given(*_OPTIONS)]))
    is_by_column = isinstance(old, dict) and (
        call.is_given("value") or all(isinstance(each, dict) for each in old.values())
    )
    return _only(call, trace, old) if is_by_column else trace


def _with(trace: Trace, other: Trace) -> Trace:
    """Every column transformed with a value that is the same for all rows."""
    return trace.reading(other).with_cells(
        union([cell, other.cell]).through(Subtype.TRANSFORMATION) for cell in trace.cells
    )


def _lookup(call: Call, table: Any) -> Trace:
    """What looking a value up brings in: a Series' labels count as well as its values."""
    trace = call.trace(table)
    return trace.with_cells([union([trace.cell, *trace.index])]) if isinstance(table, pd.Series) else trace


@FRAME.on("isin")
def _isin(call: Call) -> Trace:
    this, among = call.before, call["values"]
    if this.labels is not None and isinstance(among, dict | pd.DataFrame | pd.Series):
        return _cell_by_cell(call)  # type: ignore[no-any-return]
    return _with(this.trace, call.trace(among))


@FRAME.on("where mask")
def _where(call: Call) -> Trace:
    operands = [(called(call, call["cond"]), Subtype.CONDITIONAL)]
    if call.is_given("other"):
        operands.append((called(call, call["other"]), Subtype.TRANSFORMATION))
    return combined(call, call.before, operands, Subtype.TRANSFORMATION)


@FRAME.on("case_when")
def _case_when(call: Call) -> Trace:
    subtypes = Subtype.CONDITIONAL, Subtype.TRANSFORMATION
    operands = [
        (called(call, v), s) for case in call["caselist"] for v, s in zip(case, subtypes, strict=True)
    ]
    return combined(call, call.before, operands, Subtype.TRANSFORMATION)


@FRAME.on("update", mutates=True)
def _update(call: Call) -> Trace:
    if not isinstance(other := call["other"], type(call.subject)):
        raise LostError
    trace = combined(call, call.before, [(other, Subtype.IDENTITY)], Subtype.IDENTITY)
    return trace._replace(index=call.before.trace.index)


@FRAME.on("__array_ufunc__")
def _ufunc(call: Call) -> Trace:
    if call["method"] == "reduce" and call.before.labels is None:
        return _reduction(call)  # type: ignore[no-any-return]
    for target in call.keywords.get("out", ()):
        if isinstance(target, pd.Series | pd.DataFrame):
            call.library.keep_lost(target, call.lost("it writes into its argument"))
    if call["method"] not in ("__call__", "accumulate") or call.keywords or call["ufunc"].signature:
        raise LostError
    operands = [(each, Subtype.TRANSFORMATION) for each in call.extra if each is not call.subject]
    if isinstance(call.result, tuple):
        raise LostError
    trace = combined(call, call.before, operands, Subtype.TRANSFORMATION)
    return trace.positional() if call["method"] == "accumulate" else trace


@FRAME.on(
    "shift diff pct_change ffill bfill pad backfill interpolate cumsum cumprod cummax cummin rank argsort"
)
def _along(call: Call) -> Trace:
    """Like a window function over all rows."""
    this: View = call.before
    if is_across(call):
        return _with(this.trace.with_cells(_along_a_row(call)), call.rest(*_OPTIONS))
    trace = _with(this.narrowed(call.result), call.rest(*_OPTIONS))
    if call.name.startswith("cum"):
        trace = trace.through(Subtype.AGGREGATION)
    if call.name == "interpolate" and call["method"] != "linear":
        trace = _with(trace, Trace((this.index.through(Subtype.WINDOW),)))
    return trace if call.name == "rank" and call["method"] != "first" else trace.positional()


def _along_a_row(call: Call) -> list[Cell]:
    cells = call.before.trace.cells
    if call["limit"] is None and (call.name == "ffill" or call.name.startswith("cum")):
        return [union(cells[: at + 1]) for at in range(len(cells))]
    if call["limit"] is None and call.name == "bfill":
        return [union(cells[at:]) for at in range(len(cells))]
    raise LostError("it works across columns")


@FRAME.on("duplicated")
def _duplicated(call: Call) -> Trace:
    this: View = call.before
    return this.trace.with_cells([this.columns(call["subset"]).through(Subtype.TRANSFORMATION)]).positional()


def _used(call: Call) -> list[Cell]:
    """The columns that a reduction across a frame takes in."""
    this: View = call.before
    if call["numeric_only"] is True or call["bool_only"] is True:
        return this.cells_of(
            call.subject.select_dtypes(["bool"] if call["bool_only"] else ["number", "bool"])
        )
    return list(this.trace.cells)


@FRAME.on(f"{REDUCTIONS} idxmax idxmin argmax argmin autocorr mode")
@FRAME.on("is_unique hasnans is_monotonic_increasing is_monotonic_decreasing")
def _reduction(call: Call, masking: bool = False) -> Trace:
    this: View = call.before
    result, extra = call.result, call.rest(*_OPTIONS, "func", "ufunc", "method", "*")
    masking = masking or call.name in MASKING
    if this.labels is not None and is_across(call):
        cell = union([*_used(call), extra.cell]).through(Subtype.TRANSFORMATION, masking)
        return this.trace.reading(extra).with_cells([cell] * (1 if result.ndim == 1 else len(result.columns)))
    more = union([extra.cell, this.index]) if call.name.startswith("idx") else extra.cell
    trace = Trace(steering=this.trace.reading(extra).steering)

    def reduced(cell: Cell) -> Cell:
        return union([cell, more]).through(Subtype.AGGREGATION, masking)

    if this.labels is None or getattr(result, "ndim", 0) == 0:
        cells = _used(call) if this.trace.entries is None else list(this.trace.entries.values())
        return trace.with_cells([reduced(union(cells))])
    if isinstance(result, pd.DataFrame):
        return trace.with_cells(map(reduced, this.cells_of(result)))
    labels = result.index.tolist()
    return by_entry(call, trace, labels, [reduced(this.column(label)) for label in labels])


@FRAME.on("describe")
def _describe(call: Call) -> Trace:
    this: View = call.before
    return Trace(tuple(this.cells_of(call.result)), this.trace.steering).through(Subtype.AGGREGATION)


@FRAME.on("corr cov dot")
def _of_two_columns(call: Call) -> Trace:
    this: View = call.before
    dimensions, extra = getattr(call.result, "ndim", 0), call.rest(*_OPTIONS)
    if this.labels is None and dimensions == 0:
        return merged([this.trace, extra]).through(Subtype.AGGREGATION)
    if this.labels is None or (call.name == "dot" and dimensions > 1):
        raise LostError
    if call.name == "dot":
        return _with(this.trace.with_cells([this.trace.cell]), as_column(extra))
    cell = union([*this.cells_of(call.result), extra.cell]).through(Subtype.AGGREGATION)
    trace = Trace((cell,) * len(call.result.columns), this.trace.reading(extra).steering)
    return labelled_by_columns(call, trace)


@FRAME.on("agg aggregate")
def _aggregate(call: Call) -> Trace:
    this: View = call.before
    how = call["func"]
    if is_across(call) and not isinstance(how, str):
        return _apply(call)  # type: ignore[no-any-return]
    if this.labels is not None and how is None:
        raise LostError
    if this.labels is not None and not isinstance(how, str | list | dict):
        return _apply(call)  # type: ignore[no-any-return]
    if len(getattr(call.result, "index", ())) and call.result.index is call.subject.index:
        return _apply(call)  # type: ignore[no-any-return]
    trace: Trace = _reduction(call)
    captured = call.trace(how)
    return trace if captured.is_constant else _with(trace, captured)


@FRAME.on("map applymap apply transform")
def _apply(call: Call) -> Trace:
    this: View = call.before
    function, result = call.first, call.result
    if isinstance(function, pd.Series | dict) and call.name == "map":
        return _with(this.trace, _lookup(call, function))
    extra = merged([call.trace(function), call.rest(next(iter(call.arguments)), *_OPTIONS)])
    if this.labels is None or call.name in ("map", "applymap"):
        if not isinstance(result, pd.Series | pd.DataFrame):
            return _with(this.trace, extra).through(Subtype.AGGREGATION)
        return _with(this.narrowed(result), extra)
    if is_across(call):
        cell = _of_row(this, function)
        if isinstance(result, pd.DataFrame) and len({flow[:2] for flow in cell.flows | extra.cell.flows}) > 1:
            raise LostError("the function gives several columns")
        return _with(this.trace.with_cells([cell] * width(result)), extra)
    if isinstance(result, pd.DataFrame):
        return _with(this.narrowed(result), extra).positional()
    labels = result.index.tolist()
    cells = [union([this.column(label), extra.cell]).through(Subtype.AGGREGATION) for label in labels]
    return by_entry(call, this.trace.reading(extra), labels, cells)


def fields(this: View, function: Any) -> list[Any]:
    """The columns that a function reads of the row or the group that it is given."""
    labels = udfs.fields_read(function)
    methods = {label for label in labels if label in function.__code__.co_names and hasattr(pd.Series, label)}
    if not labels or methods or any(this.position(label) is None for label in labels):
        raise LostError("the function uses its whole argument")
    return list(labels)


def _of_row(this: View, function: Any) -> Cell:
    """What a function of a row is made of. One such as `max` or `lambda row: row.sum()` takes all of it."""
    is_builtin = (
        isinstance(function, BuiltinFunctionType | str) or getattr(function, "__module__", "") == "numpy"
    )
    if is_builtin or ((labels := udfs.fields_read(function)) and labels <= set(REDUCTIONS.split())):
        return this.trace.cell
    return union(map(this.column, fields(this, function)))


@FRAME.on("unique")
@INDEX.on("unique")
def _unique(call: Call) -> Trace:
    trace: Trace = call.before.trace
    return trace.steered(trace.cell, Subtype.GROUP_BY)._replace(index=(CONSTANT,))


@FRAME.on("values array to_numpy __array__ to_list tolist __iter__ item __float__ __int__ ravel")
@FRAME.on("to_records __getstate__ __arrow_c_stream__ __dataframe__")
@FRAME.on("to_string to_html to_markdown to_latex to_clipboard")
@INDEX.on("values array to_numpy __array__ to_list tolist __iter__ item min max")
def leave(call: Call) -> Trace:
    """The values leave as an array, a list or a number."""
    trace: Trace = call.before.trace
    if len(trace.cells) > 1:
        return trace.with_cells([call.doubt("values of several columns", trace.parts())])
    return trace.through(Subtype.AGGREGATION) if call.name in ("min", "max") else trace._replace(entries=None)


@FRAME.on("to_dict")
def _to_dict(call: Call) -> Trace:
    this: View = call.before
    if this.labels is None:
        return _lookup(call, call.subject)
    if call["orient"] == "records" and this.labels.is_unique:
        call.parts = {(name,): cell for name, cell in zip(this.names, this.trace.cells, strict=True)}
    return leave(call)  # type: ignore[no-any-return]


@FRAME.on("iterrows itertuples")
def _rows(call: Call) -> Trace:
    this: View = call.before
    cells = this.trace.cells
    parts: dict[Path, Cell]
    named = [
        (n, cell)
        for n, cell in zip(this.names, cells, strict=True)
        if type(n) is str and this.labels.is_unique
    ]
    if call.name == "iterrows":
        parts = {(0,): this.index, **{(1, name): cell for name, cell in named}}
        parts |= {(1, f".{name}"): cell for name, cell in named if not hasattr(pd.Series, name)}
    else:
        first = [this.index] if call["index"] else []
        parts = {(position,): cell for position, cell in enumerate([*first, *cells])}
        parts |= {(f".{name}",): cell for name, cell in named if name[:1] != "_"}
        parts |= {(".Index",): this.index} if first else {}
    call.parts = parts
    return this.trace.with_cells([call.doubt("values of several columns", this.trace.parts())])


def _accessor(call: Call) -> Trace:
    this: View = call.before
    if call.name in ("extractall", "explode") or (call.name == "cat" and call["others"] is None):
        raise LostError
    trace, cells = this.trace, [this.trace.cell]
    for _, value in call.given():
        for part in value if call.name == "cat" and isinstance(value, list) else [value]:
            other = call.trace(part)
            trace, picks = aligned(trace, other, part)
            cells += other.cell, picks
    cell = union(cells).through(Subtype.TRANSFORMATION)
    return trace.with_cells(
        [cell] * (len(call.result.columns) if isinstance(call.result, pd.DataFrame) else 1)
    )


ACCESSOR.default = _accessor


@ACCESSOR.on("field")
def _field(call: Call) -> Trace:
    return call.before.trace.through(Subtype.TRANSFORMATION)  # type: ignore[no-any-return]


@FUNCTIONS.unless("isna isnull notna notnull")
def _tests_one_value(variables: dict[str, Any], caller: FrameType) -> bool:
    return type(variables.get("obj")) in SCALARS


@FUNCTIONS.on("to_datetime to_numeric to_timedelta isna isnull notna notnull cut qcut factorize unique")
def _convert(call: Call) -> Trace | None:
    value, result = call.first, call.result
    if not isinstance(value, pd.Series | pd.DataFrame | pd.Index | np.ndarray | list):
        return None if np.ndim(result) == 0 else call.trace(value)
    trace = view(value, call).trace if isinstance(value, pd.DataFrame) else call.trace(value, is_data=True)
    if isinstance(value, pd.DataFrame) and not isinstance(result, pd.DataFrame):
        trace = trace.with_cells([trace.cell])
    return _with(trace, call.rest(next(iter(call.arguments)), *_OPTIONS))
