"""Rules for `groupby`, `resample` and windows, and for what is computed over them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import pandas as pd

from lineage_db.algebra import CONSTANT, Cell, union
from lineage_db.frames import store
from lineage_db.frames.calls import Call, Rules
from lineage_db.frames.pandas.computing import MASKING, REDUCTIONS, fields
from lineage_db.frames.pandas.views import FRAME, View, is_across, listed, one_key, view
from lineage_db.frames.trace import NOTHING, LostError, Trace, merged
from lineage_db.model import Subtype

#: For the objects that `groupby` and `resample` give.
GROUPS = Rules()
#: For those that `rolling`, `expanding` and `ewm` give.
WINDOWS = Rules()
OPTIONS = ("numeric_only", "skipna", "engine", "engine_kwargs", "include_groups", "raw")

for _rules in (GROUPS, WINDOWS):
    _rules.ignore("ndim plot hist boxplot pipe ngroups keys level obj ax exclusions")


class Keys(NamedTuple):
    """How the rows of a `groupby`, a `resample` or a window are divided."""

    names: tuple[Hashable, ...] = ()
    cells: tuple[Cell, ...] = ()
    #: What else they depend on: a window's order and size, and whatever steered keys from another frame.
    extra: Trace = NOTHING
    #: The column that a window is ordered by, which it passes on unchanged.
    on: Hashable = None


class Grouped(NamedTuple):
    """The subject of a call: its rows as they are now, and their keys."""

    data: View
    keys: Keys

    @property
    def trace(self) -> Trace:
        """The rows, steered by the keys."""
        return self.data.trace.reading(self.keys.extra).steered(union(self.keys.cells), Subtype.GROUP_BY)

    def window(self, cell: Cell) -> Cell:
        """A value as a window function over these groups gives it."""
        return union([cell, union([*self.keys.cells, self.keys.extra.cell]).through(Subtype.WINDOW)])


def key_of(call: Call, this: View, key: Any) -> tuple[Hashable, Trace]:
    """A key's name in the result, and its lineage."""
    if isinstance(key, pd.Grouper):
        label = key.key if key.key is not None else this.levels[this.level_position(key.level or 0)]
        cell = this.column(key.key) if key.key is not None else this.level(key.level or 0)
        return label, Trace((cell.through(Subtype.TRANSFORMATION) if key.freq else cell,))
    if isinstance(key, dict) or callable(key):
        return None, merged([Trace((this.index,)), call.trace(key)]).through(Subtype.TRANSFORMATION)
    return getattr(key, "name", None) if pd.api.types.is_list_like(key) and type(
        key
    ) is not tuple else key, one_key(call, this, key)


def keys_of(call: Call, this: View, by: Any) -> Keys:
    found = [key_of(call, this, key) for key in (by if isinstance(by, list) else [] if by is None else [by])]
    steering = merged([trace for _, trace in found]).steering
    return Keys(tuple(name for name, _ in found), tuple(t.cell for _, t in found), Trace(steering=steering))


def _carry(call: Call, data: View, keys: Keys) -> Keys:
    """Follow the rows that a new groupby or window holds, which may be a copy of some of the columns."""
    rows = call.result.obj
    if store.get(rows) is None:
        store.put(rows, data.narrowed(rows))
    return keys


@FRAME.on("groupby")
def _groupby(call: Call) -> Keys:
    this: View = call.before
    if is_across(call):
        raise LostError("it groups columns")
    if call["by"] is None:
        levels = [this.level_position(level) for level in listed(call["level"])]
        keys = Keys(tuple(this.levels[at] for at in levels), tuple(this.trace.index[at] for at in levels))
    else:
        keys = keys_of(call, this, call["by"])
    store.put(call.result._grouper, Grouped(this, keys))  # a loop over the groups asks this object for them
    return _carry(call, this, keys)


def _parts(call: Call) -> tuple[View, Keys]:
    return call.before if isinstance(call.before, Grouped) else (call.before, Keys())


@FRAME.on("resample")
@GROUPS.on("resample")
def _resample(call: Call) -> Keys:
    data, keys = _parts(call)
    name, time = key_of(call, data, pd.Grouper(key=call["on"], level=call["level"]))
    cell = time.cell.through(Subtype.TRANSFORMATION)
    return _carry(call, data, Keys((*keys.names, name), (*keys.cells, cell), keys.extra))


@FRAME.on("rolling expanding ewm")
@GROUPS.on("rolling expanding ewm")
def _window(call: Call) -> Keys:
    data, keys = _parts(call)
    if is_across(call) or call["method"] == "table":
        raise LostError("it works across columns")
    size = call["window"] if call["window"] is not None else next(iter(call.extra), None)
    order = CONSTANT
    if call.name == "rolling" and not pd.api.types.is_integer(size):
        order = data.index if call["on"] is None else data.column(call["on"])
    extra = merged([keys.extra, call.rest("on"), Trace((order,))])
    return _carry(call, data, keys._replace(extra=extra, on=call["on"]))


@GROUPS.on("__getitem__ __getattr__")
@WINDOWS.on("__getitem__ __getattr__")
def _some_columns(call: Call) -> Keys | None:
    return (
        _carry(call, *call.before)
        if hasattr(type(call.result), "aggregate") and hasattr(call.result, "obj")
        else None
    )


def summary(call: Call, cells: list[Cell | None]) -> Trace:
    """One row for each group. A column whose cell is None is a key."""
    this: Grouped = call.before
    result, keys = call.result, this.keys
    by_name = dict(zip(keys.names, keys.cells, strict=True))
    if None in cells:
        labels = [name[0] if isinstance(name, tuple) else name for name in result.columns.tolist()]
        cells = [by_name[label] if cell is None else cell for label, cell in zip(labels, cells, strict=True)]
    is_indexed = getattr(call.subject, "as_index", True)
    index = keys.cells + (CONSTANT,) * (result.index.nlevels - len(keys.cells)) if is_indexed else (CONSTANT,)
    return this.trace.with_cells(cell or CONSTANT for cell in cells)._replace(
        index=index, is_positional=not is_indexed
    )


def result_labels(call: Call) -> list[tuple[Any, bool]]:
    """The result's labels, each with whether it is a key's."""
    this: Grouped = call.before
    if not isinstance(call.result, pd.DataFrame):
        return [(call.result.name, False)]
    labels = call.result.columns.tolist()
    waiting = [] if getattr(call.subject, "as_index", True) else list(this.keys.names)
    found = []
    for label in labels:
        name = label[0] if isinstance(label, tuple) and not any(label[1:]) else label
        is_key = name in waiting
        found.append((label, is_key))
        waiting = waiting[waiting.index(name) + 1 :] if is_key else []
    return found


def _aggregated(call: Call, column: Cell, how: Any) -> Cell:
    """A column after an aggregate, which is a name or a function."""
    data: View = call.before.data
    name = how if isinstance(how, str) else ""
    if name == "size":
        return data.trace.count()
    more = data.index if name.startswith("idx") else CONSTANT if name else call.trace(how).cell
    return union([column, more]).through(Subtype.AGGREGATION, name in MASKING)


def _source(data: View, label: Any) -> Cell:
    """The column behind one of the result, whose label may have the aggregate's name added."""
    if data.labels is None:
        return data.trace.cell
    is_longer = isinstance(label, tuple) and len(label) > data.labels.nlevels
    return data.column((label[0] if data.labels.nlevels == 1 else label[:-1]) if is_longer else label)


@GROUPS.on(f"{REDUCTIONS} first last size idxmax idxmin describe ohlc unique asfreq nearest interpolate")
def _reduce(call: Call) -> Trace:
    data: View = call.before.data
    extra = call.rest(*OPTIONS)
    cells = [
        None
        if is_key
        else _aggregated(
            call, CONSTANT if call.name == "size" else union([_source(data, label), extra.cell]), call.name
        )
        for label, is_key in result_labels(call)
    ]
    trace = summary(call, cells).reading(extra)
    return trace.positional() if call.name in ("first", "last") else trace


@GROUPS.on("agg aggregate")
def _aggregate(call: Call) -> Trace:
    data: View = call.before.data
    how = call.first
    named = {} if how is not None else call.keywords
    extra = NOTHING if how is None else call.rest(next(iter(call.arguments)), *OPTIONS)
    cells: list[Cell | None] = []
    for label, is_key in result_labels(call):
        if label in named and data.labels is not None:
            spec = named[label]
            column, function = spec if isinstance(spec, tuple) else (spec.column, spec.aggfunc)
            cells.append(_aggregated(call, data.column(column), function))
        elif label in named:
            cells.append(_aggregated(call, data.trace.cell, named[label]))
        elif is_key and not (isinstance(how, dict) and label in how):
            cells.append(None)
        else:
            function = (
                how.get(label[0] if isinstance(label, tuple) else label, how)
                if isinstance(how, dict)
                else how
            )
            last = label[-1] if isinstance(label, tuple) else label
            if isinstance(function, list | tuple) and last in function:
                function = last
            column = CONSTANT if function == "size" else _source(data, label)
            cells.append(_aggregated(call, union([column, extra.cell]), function))
    return summary(call, cells).reading(extra).positional()


@GROUPS.on(
    "transform cumsum cumprod cummax cummin shift diff pct_change rank ffill bfill fillna cumcount ngroup"
)
def _transform(call: Call) -> Trace:
    this: Grouped = call.before
    data, result = this.data, call.result
    if isinstance(call.subject, pd.core.resample.Resampler) and call.name != "transform":
        return _reduce(call)  # type: ignore[no-any-return]
    how = call.first if call.name == "transform" else call.name
    extra = call.rest(*OPTIONS)
    if how in ("size", "cumcount", "ngroup"):
        cells = [data.trace.count() if how == "size" else CONSTANT] * (
            len(result.columns) if result.ndim > 1 else 1
        )
    elif (
        callable(how)
        and data.labels is not None
        and len(data.cells_of(result)) > 1
        and not _is_per_column(how, data)
    ):
        raise LostError("the function may read other columns")
    else:
        is_aggregate = call.name.startswith("cum") or (isinstance(how, str) and how in REDUCTIONS.split())
        subtype = Subtype.AGGREGATION if is_aggregate else Subtype.TRANSFORMATION
        more = union([extra.cell, data.index]) if how in ("idxmax", "idxmin") else extra.cell
        cells = [
            union([cell, more]).through(subtype, isinstance(how, str) and how in MASKING)
            for cell in data.cells_of(result)
        ]
    trace = data.trace.reading(extra).reading(this.keys.extra).with_cells(map(this.window, cells))
    return trace if isinstance(how, str) and how in REDUCTIONS.split() else trace.positional()


def _is_per_column(function: Any, data: View) -> bool:
    code = getattr(function, "__code__", None)
    return code is None or not {*code.co_names, *code.co_consts} & {*data.names}


def per_row(call: Call, cells: list[Cell]) -> Trace:
    """Window functions, whose result may have the keys in front of its index."""
    this: Grouped = call.before
    trace, index = this.data.trace.reading(this.keys.extra), call.result.index
    own = trace.index
    if this.keys.on is not None and index.names[-1] == this.keys.on:
        own = (
            this.data.column(this.keys.on)
            if this.data.position(this.keys.on) is not None
            else this.keys.extra.cell,
        )
    added = index.nlevels - len(own)
    if added not in (0, len(this.keys.cells)):
        raise LostError("its index is not known")
    return trace.with_cells(map(this.window, cells))._replace(
        index=this.keys.cells[:added] + own, is_positional=True
    )


@WINDOWS.on(f"{REDUCTIONS} first last rank apply agg aggregate corr cov")
def _over_window(call: Call) -> Trace:
    this: Grouped = call.before
    if call.name in ("corr", "cov") and (this.data.labels is not None or call.result.ndim > 1):
        raise LostError
    extra = call.rest(*OPTIONS)
    labels = call.result.columns.tolist() if call.result.ndim > 1 else [call.result.name]
    trace = per_row(
        call,
        [union([_source(this.data, label), extra.cell]).through(Subtype.AGGREGATION) for label in labels],
    )
    passed = {*(() if getattr(call.subject, "_as_index", True) else this.keys.names), this.keys.on} - {None}
    pairs = zip(labels, trace.cells, strict=True)
    return trace.reading(extra).with_cells(
        this.data.column(label) if label in passed else cell for label, cell in pairs
    )


@GROUPS.on("head tail sample get_group filter")
def _some_rows(call: Call) -> Trace:
    this: Grouped = call.before
    data = this.data
    trace = (
        data.narrowed(call.result).reading(this.keys.extra).steered(union(this.keys.cells), Subtype.FILTER)
    )
    if call.name == "filter":
        trace = trace.steered(_tested(data, call.first), Subtype.FILTER)
    if isinstance(call["weights"], str):
        trace = trace.steered(data.column(call["weights"]), Subtype.FILTER)
    return trace.steered_by(call.rest("random_state"), Subtype.FILTER).positional()


def _tested(data: View, function: Any) -> Cell:
    if data.labels is None:
        return data.trace.cell
    code = getattr(function, "__code__", None)
    if code is not None and code.co_names == ("len",) and not any(isinstance(c, str) for c in code.co_consts):
        return CONSTANT
    return union(map(data.column, fields(data, function)))


@GROUPS.on("nlargest nsmallest")
def _extremes(call: Call) -> Trace:
    this: Grouped = call.before
    trace = this.trace.steered(this.data.trace.cell, Subtype.SORT).steered_by(call.rest(), Subtype.FILTER)
    added = call.result.index.nlevels - len(trace.index)
    return trace._replace(index=this.keys.cells[:added] + trace.index, is_positional=True)


@FRAME.on("value_counts")
@GROUPS.on("value_counts")
def _value_counts(call: Call) -> Trace:
    data, keys = _parts(call)
    names = [
        name
        for name in (listed(call["subset"]) or data.names)
        if name not in keys.names or data.labels is None
    ]
    counted = [data.trace.cell] if data.labels is None else list(map(data.column, names))
    if call["bins"] is not None:
        counted = [union([counted[0], call.trace(call["bins"]).cell]).through(Subtype.TRANSFORMATION)]
    index = (*keys.cells, *counted)
    trace = data.trace.reading(keys.extra).steered(union(index), Subtype.GROUP_BY)
    if isinstance(call.result, pd.DataFrame):
        return trace.with_cells([*index, trace.count()])._replace(index=(CONSTANT,))
    return trace.with_cells([trace.count()])._replace(index=index)


@GROUPS.on("__iter__")
def _iterate(call: Call) -> Trace:
    """The keys leave. The groups come from `get_iterator`."""
    trace, keys = call.before.trace, call.before.keys.cells
    call.parts = {(0,): union(keys)} | {(0, at): cell for at, cell in enumerate(keys) if len(keys) > 1}
    return trace.with_cells([call.doubt("groups", trace.parts())])  # type: ignore[no-any-return]


#: For the object that hands out the groups of a loop.
GROUPER = Rules()


@GROUPER.on("get_iterator", per_item=True)
def _group(call: Call) -> None:
    data, keys = call.before
    rows, group = call["data"], call.result[1]
    source = view(rows, call) if store.get(rows) is not None else data
    trace = source.narrowed(group).reading(keys.extra).steered(union(keys.cells), Subtype.FILTER)
    call.library.keep(group, trace, call)


#: For the object that `groupby(...).nth` gives.
NTH = Rules()


NTH.on("__call__ __getitem__")(_some_rows)


GROUPS.ignore("nth")
