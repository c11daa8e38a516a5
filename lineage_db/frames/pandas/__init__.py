"""pandas: which of its objects are watched, and with which rules."""

from __future__ import annotations

from typing import Any

import pandas as pd
from pandas.core import common, indexing
from pandas.core.groupby import indexing as group_indexing
from pandas.core.groupby import ops

from lineage_db.algebra import CONSTANT, union
from lineage_db.frames import store, watch
from lineage_db.frames.calls import Call, Library
from lineage_db.frames.pandas import (  # noqa: F401  # importing them fills the tables of rules
    applying,
    assigning,
    expressions,
    io,
    joining,
    memory,
    reshaping,
)
from lineage_db.frames.pandas.computing import ACCESSOR, INDEX
from lineage_db.frames.pandas.grouping import GROUPER, GROUPS, NTH, WINDOWS, Grouped, Keys
from lineage_db.frames.pandas.selecting import INDEXER
from lineage_db.frames.pandas.views import FRAME, FUNCTIONS, View, view, width
from lineage_db.frames.trace import LostError, Trace

_INDEXERS = (indexing._LocIndexer, indexing._iLocIndexer, indexing._AtIndexer, indexing._iAtIndexer)
_EXPOSING = frozenset(("values", "array", "to_numpy", "__array__", "ravel"))
#: They take a function, and call it with the frame.
_CALLING = frozenset(("__getitem__", "__setitem__", "where", "mask", "case_when", "concat"))
FRAME.ignore("loc iloc at iat")
FUNCTIONS.ignore("get_option set_option reset_option describe_option option_context show_versions test col")
FUNCTIONS.ignore("set_eng_float_format infer_freq")


@FUNCTIONS.on("date_range period_range timedelta_range bdate_range interval_range array")
def _made_of_arguments(call: Call) -> Trace:
    trace = call.rest()
    return trace.with_cells([trace.cell])


@ACCESSOR.on("__init__")
def _accessor(call: Call) -> None:
    """`.cat` keeps no reference to its Series."""
    if type(trace := store.get(call["data"])) is Trace:
        store.put(call.subject, trace)


def _is_label(key: Any) -> bool:
    return type(key) is str or (type(key) is tuple and not any(map(callable, key)))


def _subclasses(kind: type) -> list[type]:
    children: list[type] = kind.__subclasses__()
    return [kind, *(each for child in children for each in _subclasses(child))]


class Pandas(Library):
    frame_types = (pd.DataFrame, pd.Series, pd.Index)

    def watch_readers(self) -> None:
        watch.functions(self, FUNCTIONS, pd, io.READERS.split())
        watch.methods(self, FRAME, pd.DataFrame, only=io.WRITERS.split())

    def watch_all(self) -> None:
        core = pd.core
        watch.functions(self, FUNCTIONS, pd, pd.__all__)
        watch.methods(self, FRAME, pd.DataFrame, pd.Series)
        watch.methods(self, INDEXER, *_INDEXERS)
        watch.methods(self, INDEX, *_subclasses(pd.Index))
        watch.methods(
            self,
            GROUPS,
            core.groupby.DataFrameGroupBy,
            core.groupby.SeriesGroupBy,
            *_subclasses(core.resample.Resampler),
        )
        watch.methods(self, WINDOWS, *_subclasses(core.window.rolling.BaseWindow))
        watch.methods(self, NTH, group_indexing.GroupByNthSelector)
        watch.methods(self, GROUPER, ops.BaseGrouper, ops.BinGrouper, only=GROUPER)
        watch.methods(
            self, io.CHUNKS, pd.io.parsers.TextFileReader, pd.io.json._json.JsonReader, only=io.CHUNKS
        )
        accessors = (pd.Series.str, pd.Series.cat, pd.Series.list, pd.Series.struct)
        watch.methods(self, ACCESSOR, *accessors, *_subclasses(core.indexes.accessors.Properties))
        watch.helper(common.apply_if_callable)
        concat = core.reshape.concat
        watch.helper(
            getattr(concat, "_clean_keys_and_objs", None) or concat._Concatenator._clean_keys_and_objs
        )
        accessor = vars(pd.Series)["cat"]
        watch.relay(
            pd.DataFrame.assign,
            pd.DataFrame.pipe,
            common.pipe,
            pd.DataFrame.__getattr__,
            type(accessor).__get__,
        )
        watch.relay(common.apply_if_callable)
        if hasattr(pd, "col"):
            watch.relay_module(core.col)

    def subject(self, receiver: Any, call: Call) -> Any:
        if type(receiver) in _INDEXERS:
            call.indexer = receiver
            return receiver.obj
        if isinstance(receiver, self.frame_types):
            return receiver
        if isinstance(receiver, group_indexing.GroupByNthSelector):
            return receiver.groupby_object
        own = getattr(receiver, "__dict__", {})
        parents = (own.get(name) for name in ("_orig", "orig", "_parent"))
        return next((each for each in parents if isinstance(each, pd.Series | pd.Index)), receiver)

    def describe(self, subject: Any, call: Call) -> Any:
        if memory.EXPOSED:
            memory.check_exposed()
        if call.name in _CALLING and not _is_label(call.arguments.get("key")):
            call.seen = {}
        state = store.get(subject)
        if type(state) is Keys:
            groups = Grouped(view(subject.obj, call), state)
            if call.name == "apply" and isinstance(subject, pd.core.groupby.DataFrameGroupBy):
                call.sample = applying.FirstGroup.of(call, groups)
            return groups
        if type(state) is Trace and not isinstance(subject, self.frame_types):
            return View(pd.Series(), state)
        if state is not None and type(state) is not Trace:
            return state
        if isinstance(subject, pd.Index):
            return state and View(subject, state)
        if (
            state is None
            and call.name not in io.WRITERS.split()
            and not any(store.get(each) is not None for each in call.arguments.values())
        ):
            return None
        if call.mutates:
            call.length = len(subject.index)
        return view(subject, call) if isinstance(subject, self.frame_types) else None

    def begin(self, call: Call) -> None:
        if memory.EXPOSED:
            memory.check_exposed()
        if call.name in _CALLING:
            call.seen = {}

    def keep(self, frame: Any, trace: Trace, call: Call | None) -> None:
        if call is not None and call.mutates:
            if memory.EXPOSED:
                memory.accept_writes()
            if trace is store.get(frame):
                return
        if len(trace.cells) != width(frame):
            raise LostError("its columns are not as expected")
        if isinstance(frame, pd.Index):
            store.put(frame, trace if frame.nlevels > 1 else trace._replace(index=trace.cells))
            return
        labels = frame.index
        if len(trace.index) != labels.nlevels:
            cell = union(trace.index)
            cell = call.doubt("an index", [cell]) if call and cell is not CONSTANT else cell
            trace = trace._replace(index=(cell,) * labels.nlevels)
        if call is not None and call.mutates and call.before and not memory.copies_on_write():
            memory.after_write(frame, call.before.trace, trace)
        store.put(frame, trace)
        self._keep_index(labels, trace)

    def _keep_index(self, labels: Any, trace: Trace) -> None:
        """Getting `df.index` is no call that can be watched, so an index is followed from the start."""
        known = store.get(labels)
        if known is None or (known.index != trace.index and known.cell is CONSTANT):
            store.put(labels, trace.with_cells([union(trace.index)]))

    def holds_no_data(self, subject: Any) -> bool:
        return isinstance(subject, pd.Index) and store.get(subject) is None  # the names of columns

    def labels_read(self, function: Any, call: Call) -> Trace:
        return applying.labels_read(function, call)

    def holds_trace(self, value: Any) -> bool:
        return isinstance(value, pd.core.groupby.groupby.BaseGroupBy | pd.core.window.rolling.BaseWindow)

    def after_leaving(self, call: Call) -> None:
        if call.name in _EXPOSING and isinstance(call.subject, pd.Series | pd.DataFrame):
            memory.expose(call)

    def keep_lost(self, frame: Any, lost: Trace) -> None:
        if isinstance(frame, pd.Index):
            store.put(frame, lost)
            return
        before = store.get(frame)
        trace = lost.with_cells(lost.cells * width(frame))._replace(index=lost.cells * frame.index.nlevels)
        if type(before) is Trace and not memory.copies_on_write():
            memory.after_write(frame, before, trace)
        store.put(frame, trace)
        self._keep_index(frame.index, trace)

    def columns(self, frame: Any) -> tuple[list[str], Trace] | None:
        late = memory.check_exposed(is_final=True)
        trace = store.get(frame)
        if type(trace) is not Trace or len(trace.cells) != width(frame):
            return None
        if late is not None:
            trace = trace.with_cells(union([cell, late]) for cell in trace.cells)
        return self.names(frame), trace

    def names(self, frame: Any) -> list[str]:
        return list(map(str, frame.columns.tolist() if frame.ndim > 1 else [frame.name]))

    def inserted(self, call: Call) -> tuple[list[str], Trace] | None:
        return io.inserted(call)

    def seal(self, frame: Any) -> memory.Seal:
        return memory.Seal(frame)

    def unchanged(self, frame: Any, seal: memory.Seal) -> list[int | None]:
        return seal.unchanged(frame)


LIBRARY = Pandas()
