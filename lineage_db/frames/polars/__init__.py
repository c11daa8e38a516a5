"""polars: which of its objects are watched, and with which rules."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import polars as pl

from lineage_db.frames import store, watch
from lineage_db.frames.calls import Call, Library, Rules
from lineage_db.frames.polars import io
from lineage_db.frames.polars.expressions import (
    EXPRESSION,
    FUNCTIONS,
    SERIES,
    formula,
    is_maker_of_expressions,
)
from lineage_db.frames.polars.frames import FRAME, GROUPS, table_of
from lineage_db.frames.tables import Table, in_order
from lineage_db.frames.trace import Trace, doubt

_NAMESPACES = ("str", "dt", "list", "arr", "struct", "cat", "bin", "name")
_OF_SERIES = ("string", "datetime", "list", "array", "struct", "categorical", "binary")


def _classes(*modules: str) -> list[type]:
    found = (vars(sys.modules[module]).values() for module in modules)
    return [
        each for members in found for each in members if isinstance(each, type) and each.__module__ in modules
    ]


class Polars(Library):
    frame_types = (pl.DataFrame, pl.LazyFrame, pl.Series)

    def watch_readers(self) -> None:
        watch.functions(self, FUNCTIONS, pl, [*io.READERS.split(), "from_pandas", "from_arrow"])

    def watch_all(self) -> None:
        public = {name: each for name in pl.__all__ if isinstance(each := vars(pl).get(name), FunctionType)}
        known = [
            name for name, each in public.items() if name in FUNCTIONS or is_maker_of_expressions(name, each)
        ]
        watch.functions(self, FUNCTIONS, pl, known)
        watch.functions(self, Rules(), pl, [name for name in public if name not in known])
        watch.methods(self, FRAME, pl.DataFrame, pl.LazyFrame)
        watch.methods(self, GROUPS, *_classes("polars.dataframe.group_by", "polars.lazyframe.group_by"))
        expression = pl.col("a")
        spaces = [type(getattr(expression, name)) for name in _NAMESPACES]
        watch.methods(
            self, EXPRESSION, pl.Expr, pl.selectors.Selector, *spaces, *_classes("polars.expr.whenthen")
        )
        watch.methods(self, SERIES, pl.Series, *_classes(*(f"polars.series.{name}" for name in _OF_SERIES)))
        watch.relay(pl.DataFrame.pipe, pl.LazyFrame.pipe, pl.Expr.pipe)
        watch.helper(getattr(sys.modules.get("polars._utils.parse.expr"), "parse_into_expression", None))

    def describe(self, subject: Any, call: Call) -> Any:
        if isinstance(subject, pl.Expr):
            return Table(("",), formula(subject, call))
        state = store.get(subject)
        if len(call.extra) == 1 and isinstance(call.extra[0], Iterator):
            call.seen = {}
        if not isinstance(subject, self.frame_types):
            return Table(("",), state) if type(state) is Trace else state
        if isinstance(subject, pl.LazyFrame):
            return state and Table(state.names or ("",), state)
        if state is None and not any(store.get(each) is not None for _, each in call.given()):
            return None
        return table_of(subject, call)

    def holds_trace(self, value: Any) -> bool:
        return isinstance(value, pl.Expr) or (
            type(value).__module__.startswith("polars.") and not isinstance(value, pl.DataType)
        )

    def keep(self, frame: Any, trace: Trace, call: Call | None) -> None:
        if isinstance(frame, pl.LazyFrame):
            store.put(frame, trace)
            return
        names = self.names(frame)
        if trace.names == tuple(names):
            store.put(frame, Trace(trace.cells, trace.steering, trace.rows))
            return
        if isinstance(frame, pl.Series):
            trace = trace._replace(names=None)
        elif trace.names is not None and list(trace.names) != names:
            unknown = call.doubt("a column", trace.parts()) if call else doubt("a column is not known")
            trace = in_order(trace, names, unknown)
        trace = in_order(trace, names, trace.cell)
        store.put(frame, trace)

    def keep_lost(self, frame: Any, lost: Trace) -> None:
        is_lazy = isinstance(frame, pl.LazyFrame)
        store.put(frame, lost if is_lazy else lost.with_cells(lost.cells * len(self.names(frame))))

    def columns(self, frame: Any) -> tuple[list[str], Trace] | None:
        trace = store.get(frame)
        if type(trace) is not Trace:
            return None
        names = self.names(frame)
        if isinstance(frame, pl.LazyFrame) and trace.names is None:
            return names, trace.with_cells([trace.cell] * len(names))
        if trace.names is None and len(trace.cells) != len(names):
            return None
        return names, in_order(trace, names, doubt("a lazy frame's column is not known", trace.parts()))

    def names(self, frame: Any) -> list[str]:
        if isinstance(frame, pl.Series):
            return [frame.name]
        return frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()

    def start(self, frame: Any, trace: Trace) -> Trace:
        return trace._replace(names=tuple(self.names(frame))) if isinstance(frame, pl.LazyFrame) else trace

    def seal(self, frame: Any) -> Any:
        """While a clone shares its buffers, polars copies a column before it writes to it."""
        return frame.clone() if isinstance(frame, pl.DataFrame) else None

    def unchanged(self, frame: Any, seal: Any) -> list[int | None]:
        if seal is None:
            return list(range(len(self.names(frame))))
        found: list[int | None] = []
        for position, column in enumerate(frame.get_columns()):
            at = (
                seal.get_column_index(column.name)
                if frame.width != seal.width and column.name in seal
                else position
            )
            is_same = at < seal.width and column.equals(seal.to_series(at), check_dtypes=True)
            found.append(at if is_same else None)
        return found


LIBRARY = Polars()
