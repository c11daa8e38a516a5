"""Rules for turning rows into columns and back. As in PIVOT, a new column is made of its values and keys."""

from __future__ import annotations

from typing import Any

import pandas as pd

from lineage_db.algebra import CONSTANT, union
from lineage_db.frames.calls import Call
from lineage_db.frames.pandas.grouping import keys_of
from lineage_db.frames.pandas.views import FRAME, FUNCTIONS, View, as_keys, labelled_by_columns, listed, view
from lineage_db.frames.trace import LostError, Trace, merged
from lineage_db.model import Subtype


def _data(call: Call) -> View:
    return call.before or view(call.first, call)


def _value_of(this: View, label: Any, among: list[Any], depth: int) -> Any:
    """The column that a new one takes its values from. Its label begins with up to `depth` names."""
    if len(among) == 1:
        return among[0]
    parts = label[:depth] if isinstance(label, tuple) else (label,)
    found = [part for part in parts if part in among]
    if len(found) != 1:
        raise LostError(f"the column {label!r} is not known")
    return found[0]


@FRAME.on("pivot pivot_table")
@FUNCTIONS.on("pivot pivot_table")
def _pivot(call: Call) -> Trace:
    this, result, how = _data(call), call.result, call["aggfunc"]
    rows = keys_of(call, this, as_keys(call["index"]) if call.is_given("index") else [])
    across = keys_of(call, this, as_keys(call["columns"]))
    if call.name == "pivot_table" and not rows.cells:
        raise LostError("it has no index")
    others = [name for name in this.names if name not in (*rows.names, *across.names)]
    among = (
        listed(call["values"]) if call.is_given("values") else list(how) if isinstance(how, dict) else others
    )
    extra = merged([call.trace(how), call.trace(call["fill_value"]), rows.extra, across.extra])
    on = union(across.cells).through(Subtype.CONDITIONAL)
    subtype = Subtype.AGGREGATION if call.name == "pivot_table" else Subtype.TRANSFORMATION
    cells = []
    for label in result.columns.tolist() if result.ndim > 1 else [None]:
        if how == "size":
            cell = this.trace.count()
        else:
            cell = this.column(_value_of(this, label, among, result.columns.nlevels - len(across.cells)))
        cells.append(union([union([cell, extra.cell]).through(subtype), on]))
    index = rows.cells or this.trace.index
    return (
        this.trace.reading(extra)
        .steered(union([*index, on]), Subtype.GROUP_BY)
        .with_cells(cells)
        ._replace(index=index)
    )


@FUNCTIONS.on("crosstab")
def _crosstab(call: Call) -> Trace:
    rows, across = ([call.trace(key) for key in as_keys(call[name])] for name in ("index", "columns"))
    trace = merged([*rows, *across, call.trace(call["values"]), call.trace(call["aggfunc"])])
    counted = (
        trace.count()
        if call["values"] is None
        else merged([call.trace(call["values"]), call.trace(call["aggfunc"])]).cell
    )
    cell = union([counted.through(Subtype.AGGREGATION), merged(across).cell.through(Subtype.CONDITIONAL)])
    trace = trace.steered(merged(rows).cell, Subtype.GROUP_BY).with_cells([cell] * len(call.result.columns))
    return trace._replace(index=tuple(each.cell for each in rows))


@FRAME.on("unstack")
def _unstack(call: Call) -> Trace:
    this: View = call.before
    result, fill = call.result, call.trace(call["fill_value"])
    if result.ndim == 1:
        raise LostError
    moved = [this.level_position(level) for level in listed(call["level"])]
    on = union(this.trace.index[at] for at in moved).through(Subtype.CONDITIONAL)
    depth = result.columns.nlevels - len(moved)
    cells = (
        this.trace.cell if this.labels is None else this.column(label[0] if depth == 1 else label[:depth])
        for label in result.columns.tolist()
    )
    index = tuple(cell for at, cell in enumerate(this.trace.index) if at not in moved)
    trace = this.trace.reading(fill).steered(union(index), Subtype.GROUP_BY)
    return trace.with_cells(union([cell, fill.cell, on]) for cell in cells)._replace(index=index)


@FRAME.on("stack")
def _stack(call: Call) -> Trace:
    this: View = call.before
    if call.result.ndim > 1:
        raise LostError("it keeps some levels of the columns")
    added = (CONSTANT,) * (call.result.index.nlevels - len(this.levels))
    return this.trace.with_cells([this.trace.cell])._replace(index=this.trace.index + added)


@FRAME.on("T transpose")
def _transpose(call: Call) -> Trace:
    """A Series' frame gets its entries back as columns. A summary's rows become columns as with UNPIVOT."""
    this: View = call.before
    if this.labels is None:
        return this.trace
    if this.trace.entries is None:
        if this.trace.rows is not CONSTANT or this.index is not CONSTANT or this.trace.is_positional:
            raise LostError
        cells = (this.trace.cell,) * len(call.result.columns)
        return labelled_by_columns(call, Trace(cells, this.trace.steering))
    return Trace(tuple(this.trace.entries[label] for label in call.result.columns), this.trace.steering)


@FRAME.on("melt")
@FUNCTIONS.on("melt")
def _melt(call: Call) -> Trace:
    this = _data(call)
    kept = this.listed(call["id_vars"])
    melted = [name for name in this.listed(call["value_vars"]) or this.names if name not in kept]
    names = [CONSTANT] * (len(call.result.columns) - len(kept) - 1)
    trace = this.trace.with_cells([*map(this.column, kept), *names, this.columns(melted)])
    return trace._replace(index=(CONSTANT,), is_positional=True) if call["ignore_index"] else trace


@FUNCTIONS.on("get_dummies")
def _get_dummies(call: Call) -> Trace:
    data, labels = call.first, call.result.columns.tolist()
    if not isinstance(data, pd.DataFrame):
        trace = call.trace(data).through(Subtype.TRANSFORMATION)
        return trace.with_cells([trace.cell] * len(labels))
    this = view(data, call)
    encoded = listed(call["columns"]) or [name for name in this.names if name not in labels]
    prefix, separator = call["prefix"], call["prefix_sep"]
    prefixes = (
        prefix
        if isinstance(prefix, dict)
        else dict(
            zip(
                encoded,
                [prefix] * len(encoded) if isinstance(prefix, str) else prefix or encoded,
                strict=True,
            )
        )
    )
    cells = []
    for label in labels:
        owners = [name for name in encoded if str(label).startswith(f"{prefixes[name]}{separator}")]
        if label in this.names and label not in encoded:
            cells.append(this.column(label))
        elif len(owners) == 1:
            cells.append(this.column(owners[0]).through(Subtype.TRANSFORMATION))
        else:
            cells.append(call.doubt(f"the column {label}", map(this.column, encoded)))
    return this.trace.with_cells(cells)
