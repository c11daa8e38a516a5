"""Rules for making a frame, and for writing into one."""

from __future__ import annotations

from collections.abc import Hashable
from types import FrameType
from typing import Any

import pandas as pd

from lineage_db.algebra import CONSTANT, Cell, union
from lineage_db.frames import store, values
from lineage_db.frames.calls import Call
from lineage_db.frames.pandas import memory
from lineage_db.frames.pandas.selecting import (
    INDEXER,
    chooser,
    is_everything,
    is_mask,
    levels_of,
    positions,
    relabelled,
    split_key,
)
from lineage_db.frames.pandas.views import (
    FRAME,
    FUNCTIONS,
    View,
    aligned,
    as_column,
    by_entry,
    called,
    labelled_by_columns,
    listed,
    spread,
    view,
    with_labels_of,
)
from lineage_db.frames.trace import NOTHING, LostError, Trace, lined_up, merged
from lineage_db.model import Subtype


def assigned(call: Call, base: Trace, value: Any, key: Hashable) -> tuple[Trace, Cell]:
    """The frame's trace once it takes a value for one column, and that column's cell."""
    trace = call.trace(value, key)
    if trace is NOTHING:
        return base, CONSTANT
    if isinstance(value, pd.Series) and base.rows is CONSTANT and call.length == 0:
        base = trace  # the first column of an empty frame brings the rows
    base, picks = aligned(base, trace, value)
    return base.positional() if trace.is_positional else base, union([trace.cell, picks])


def _with_columns(call: Call, trace: Trace, new: dict[int, Cell]) -> Trace:
    """New columns have been appended, so the old ones are where they were."""
    cells = list(trace.cells if len(trace.cells) == len(call.before.trace.cells) else call.before.trace.cells)
    cells += [CONSTANT] * (len(call.subject.columns) - len(cells))
    for position, cell in new.items():
        cells[position] = cell
    return trace.with_cells(cells)


def _values(
    call: Call, trace: Trace, labels: list[Any], value: Any, *, by_label: bool
) -> tuple[Trace, list[Cell]]:
    """What each of several columns gets."""
    if isinstance(value, pd.DataFrame) and not by_label:
        other = view(value, call).trace
        trace, picks = aligned(trace, other, value)
        return trace, [union([cell, picks]) for cell in other.cells]
    if len(labels) == 1 and not isinstance(value, pd.DataFrame | dict):
        trace, cell = assigned(call, trace, value, labels[0] if call.is_relayed else values.VALUE)
        return trace, [cell]
    if (
        isinstance(value, pd.Series)
        and call.trace(value).entries is None
        and not call.trace(value).is_constant
    ):
        raise LostError("one Series goes into several columns")
    return spread(call, trace, labels, value)


@FRAME.on("__setitem__", mutates=True)
def _setitem(call: Call) -> Trace:
    this: View = call.before
    key, value = called(call, call["key"]), call["value"]
    if isinstance(key, pd.DataFrame):
        trace, picks = spread(call, this.trace, this.names, key)
        trace, cells = spread(call, trace, this.names, value)
        triples = zip(this.trace.cells, picks, cells, strict=True)
        return trace.with_cells(
            union([old, pick.through(Subtype.CONDITIONAL), new]) for old, pick, new in triples
        )
    if this.labels is None or isinstance(key, slice) or is_mask(key):
        return _write(call, key, slice(None), by_label=True)
    now = View(call.subject, this.trace)
    if type(key) is str and this.labels.nlevels == 1:
        places, labels = [now.position(key) or 0], [key]
    else:
        labels = now.listed(key)
        places = [at for label in labels for at in positions(now, label, by_label=True)]
    trace, cells = _values(call, this.trace, labels, value, by_label=False)
    return _with_columns(call, trace, dict(zip(places, cells, strict=True)))


@INDEXER.on("__setitem__", mutates=True)
def _set_located(call: Call) -> Trace:
    rows, columns = split_key(call, call.before, call["key"])
    return _write(call, rows, columns, by_label=call.indexer.name in ("loc", "at"))


@INDEXER.unless("__setitem__")
def _writes_a_constant(variables: dict[str, Any], caller: FrameType) -> bool:
    """Whether one cell is about to get a constant, which leaves its column's lineage as it is."""
    key, frame = variables.get("key"), getattr(variables.get("self"), "obj", None)
    trace = store.get(frame)
    return (
        type(trace) is Trace
        and type(key) is tuple
        and len(key) == 2
        and {type(key[0]), type(key[1]), type(variables.get("value"))} <= values.SCALARS
        and trace.index == NOTHING.index
        and not memory.EXPOSED
        and isinstance(frame, pd.DataFrame)
        and type(labels := frame.columns) is pd.Index
        and key[1] in labels
        and values.is_constant_write(caller)
    )


def _write(call: Call, rows: Any, columns: Any, *, by_label: bool) -> Trace:
    """Some cells are written. What picks them counts as the condition of a CASE does."""
    this: View = call.before
    value, old = call["value"], this.trace.cells
    is_new_row = call.length is not None and len(call.subject.index) > call.length
    picked = chooser(call, this, rows, by_label=by_label and not is_new_row)
    if values.LEFT and not is_mask(rows) and not is_everything(rows):
        picked = merged([picked, call.trace(True, values.CONDITIONS)])
    labels: list[Any]
    if this.labels is None:
        places, labels = [0], [None]
    else:
        now = View(call.subject, this.trace)
        places = (
            list(range(len(now.labels)))
            if is_everything(columns)
            else positions(now, columns, by_label=by_label)
        )
        labels = [columns] if by_label and type(columns) is str else now.labels[places].tolist()
    # Labels that were taken from some rows, as in `df.loc[df[mask].index]`, pick as that mask would.
    trace, picks = lined_up(this.trace, picked)
    trace, cells = _values(call, trace, labels, value, by_label=by_label)
    if is_new_row:  # as with UNION, its label is a value of the index, and no condition
        index = tuple(union([level, picked.cell]) for level in trace.index)
        trace, picked = trace.steered(this.index, Subtype.FILTER)._replace(index=index), NOTHING
    if not is_everything(rows):
        condition = union([picked.cell, picks]).through(Subtype.CONDITIONAL)
        kept = (old[at] if at < len(old) else CONSTANT for at in places)
        cells = [union([before, condition, cell]) for before, cell in zip(kept, cells, strict=True)]
    if this.labels is None:
        return trace.with_cells(cells)
    return _with_columns(call, trace, dict(zip(places, cells, strict=True)))


@FRAME.on("__setattr__", mutates=True)
def _setattr(call: Call) -> Trace | None:
    this: View = call.before
    name, value = call["name"], call["value"]
    if name in ("index", "columns"):
        return relabelled(call, value, across=name == "columns", key=values.VALUE)
    if this.labels is not None and name in this.labels and name not in vars(call.subject):
        trace, cell = assigned(call, this.trace, value, values.VALUE)
        return _with_columns(call, trace, {this.position(name) or 0: cell})
    if this.trace.entries is not None and name in this.trace.entries:
        raise LostError
    return None


@FRAME.on("insert", mutates=True)
def _insert(call: Call) -> Trace:
    cells = list(call.before.trace.cells)
    trace, cell = assigned(call, call.before.trace, call["value"], None)
    cells.insert(call["loc"], cell)
    return trace.with_cells(cells)


@FRAME.on("isetitem", mutates=True)
def _isetitem(call: Call) -> Trace:
    trace, cell = assigned(call, call.before.trace, call["value"], None)
    return _with_columns(call, trace, {range(len(trace.cells))[call["loc"]]: cell})


@FRAME.on("__delitem__", mutates=True)
def _delete(call: Call) -> Trace:
    return call.before.narrowed(call.subject)  # type: ignore[no-any-return]


@FRAME.on("pop")
def _pop(call: Call) -> Trace:
    this: View = call.before
    store.put(call.subject, this.narrowed(call.subject))
    return this.narrowed(call.result)


@FRAME.on("__init__", mutates=True)
def _construct(call: Call) -> Trace:
    made, data = call.subject, call["data"]
    call.mutates = False
    if isinstance(made, pd.Series):
        if type(data) is dict and data and values.LEFT and (entries := _from_entries(call, data)):
            return entries
        trace = (
            call.trace(data, "data", is_data=True) if not isinstance(data, pd.Series) else call.trace(data)
        )
        trace = trace.with_cells([trace.cell])
    elif isinstance(data, pd.DataFrame):
        trace = view(data, call).narrowed(made)
    elif isinstance(data, dict):
        trace = _from_columns(call, made, data)
    else:
        trace = call.columns_of_rows(data, listed(made.columns))
    has_labels = isinstance(data, pd.Series | pd.DataFrame | dict)
    if call["index"] is not None:
        labels = call.trace(call["index"], "index", is_data=True)
        if has_labels:
            trace = trace.steered(union([labels.cell, *trace.index]), Subtype.JOIN)
        return trace.reading(labels)._replace(index=levels_of(labels, made.index.nlevels))
    if isinstance(data, dict) and isinstance(made, pd.Series):
        return trace._replace(index=(trace.cell,) * made.index.nlevels)
    return trace if has_labels else trace._replace(index=(CONSTANT,) * made.index.nlevels, is_positional=True)


def _from_columns(call: Call, made: Any, data: dict[Any, Any]) -> Trace:
    traces = {
        name: as_column(call.trace(data.get(name), name, is_data=pd.api.types.is_list_like(data.get(name))))
        for name in listed(made.columns)
    }
    columns = [name for name in traces if isinstance(data.get(name), pd.Series)]
    lists = [
        name for name in traces if pd.api.types.is_list_like(data.get(name)) and not traces[name].is_constant
    ]
    base = traces[(columns or lists)[0]] if columns or lists else NOTHING
    if not columns:
        base = base._replace(index=(CONSTANT,) * made.index.nlevels)
    cells = []
    for name, trace in traces.items():
        base, picks = aligned(base, trace, data.get(name))
        cells.append(union([trace.cell, picks]))
    for name in columns:
        base = with_labels_of(base, traces[name])
    if any(trace.entries is not None for trace in traces.values()):
        return labelled_by_columns(call, base.with_cells(cells))
    if len(others := {traces[name].index for name in columns}) > 1:
        base = base._replace(index=tuple(map(union, zip(*others, strict=True))))
    return base.with_cells(cells)


@FRAME.on("from_records")
@FUNCTIONS.on("json_normalize")
def _from_records(call: Call) -> Trace:
    """It is lost where columns are left out, moved to the index, or taken from inside the fields."""
    names = listed(call.result.columns)
    if any(True for _ in call.given("cls", "data", "columns")) or any("." in str(name) for name in names):
        raise LostError
    return call.columns_of_rows(call["data"], names)._replace(index=(CONSTANT,), is_positional=True)


def _from_entries(call: Call, data: dict[Any, Any]) -> Trace | None:
    """A Series whose labels the text spells out, so that each entry has sources of its own."""
    spelled = {part for each in call.caller.f_code.co_consts for part in listed(each) if type(part) is str}
    if len(data) > values.LONGEST_SEARCHED or call["index"] is not None or not data.keys() <= spelled:
        return None
    traces = [call.trace(value, name) for name, value in data.items()]
    return by_entry(call, merged(traces), data, [trace.cell for trace in traces])
