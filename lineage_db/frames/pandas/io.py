"""Rules for pandas' readers and writers."""

from __future__ import annotations

from typing import Any, NamedTuple

import pandas as pd

from lineage_db.algebra import CONSTANT
from lineage_db.frames import files, queries, stack
from lineage_db.frames.calls import Call, Rules
from lineage_db.frames.pandas.computing import leave
from lineage_db.frames.pandas.views import FRAME, FUNCTIONS, View
from lineage_db.frames.trace import File, LostError, Trace
from lineage_db.model import Subtype

FILE_READERS = "read_csv read_table read_fwf read_parquet read_feather read_orc read_json read_excel"
READERS = f"{FILE_READERS} read_sql read_sql_query"
WRITERS = "to_csv to_parquet to_feather to_orc to_json to_excel"
#: For the objects that a reader gives for `chunksize=`.
CHUNKS = Rules()


class Reading(NamedTuple):
    """A file that is being read, and the arguments that bear on its columns."""

    file: File
    #: The frame's labels are not the file's.
    is_renamed: bool
    #: Columns that decide which rows are read.
    filters: tuple[str, ...]

    @property
    def trace(self) -> Trace:
        return Trace.of(self.file, ())


def _filtered(filters: Any) -> tuple[str, ...]:
    if isinstance(filters, list | tuple) and filters and isinstance(filters[0], str):
        return (filters[0],)
    if filters is not None and not isinstance(filters, list | tuple):
        raise LostError("its filter is not known")
    return tuple(name for each in filters or () for name in _filtered(each))


def read(call: Call, reading: Reading, frame: Any) -> Trace:
    labels, levels = frame.columns.tolist() if frame.ndim > 1 else [frame.name], frame.index.names
    trace = Trace.of(reading.file, map(str, labels))
    if reading.is_renamed or not all(isinstance(label, str) for label in labels):
        trace = trace.with_cells(
            [call.doubt("columns that the file does not name", [trace.rows])] * len(labels)
        )
    index = [
        CONSTANT
        if isinstance(frame.index, pd.RangeIndex) and name is None
        else call.doubt("an index", [trace.rows])
        if name is None or reading.is_renamed
        else Trace.of(reading.file, [str(name)]).cell
        for name in levels
    ]
    return trace._replace(index=tuple(index)).steered(
        Trace.of(reading.file, reading.filters).cell, Subtype.FILTER
    )


@FUNCTIONS.on(FILE_READERS)
def _read_file(call: Call) -> Trace | Reading | None:
    source = call.first
    file = files.file_of(source)
    if file is None:
        return None
    call.library.activate()
    is_renamed = (call.is_given("names") and call["header"] not in (None, "infer")) or isinstance(
        call["parse_dates"], dict
    )
    reading = Reading(file, is_renamed, _filtered(call["filters"]))
    if isinstance(call.result, dict):
        for sheet in call.result.values():
            call.library.keep(sheet, read(call, reading, sheet), call)
        return None
    return read(call, reading, call.result) if isinstance(call.result, pd.DataFrame | pd.Series) else reading


@CHUNKS.on("__next__ get_chunk read")
def _chunk(call: Call) -> Trace:
    return read(call, call.before, call.result)


@FUNCTIONS.on("read_sql read_sql_query")
def _read_sql(call: Call) -> Trace | None:
    frame = call.result
    origin = (
        queries.result_of(call["con"], call["sql"], call["params"])
        if isinstance(frame, pd.DataFrame)
        else None
    )
    if origin is None:
        return None
    origin.is_by_name = call["index_col"] is not None
    levels = frame.index.names if origin.is_by_name else []
    origin.names = tuple(map(str, (*levels, *frame.columns)))
    trace = Trace.of(origin, map(str, range(len(origin.names))))
    return trace.with_cells(trace.cells[len(levels) :])._replace(
        index=trace.cells[: len(levels)] or (CONSTANT,)
    )


def written_columns(this: View, *, index: bool, labels: Any = None) -> tuple[list[str], Trace]:
    """The names and the trace of what a writer puts out."""
    names = this.names if labels is None else list(labels)
    cells = list(this.trace.cells) if labels is None else list(map(this.column, names))
    levels = [
        (n, c)
        for n, c in zip(this.levels, this.trace.index, strict=True)
        if index and (n is not None or c != CONSTANT)
    ]
    every = [*("index" if name is None else name for name, _ in levels), *names]
    return list(map(str, every)), this.trace.with_cells([*(cell for _, cell in levels), *cells])


@FRAME.on(WRITERS)
def _write_file(call: Call) -> Trace | None:
    this: View = call.before
    file = files.file_of(call.first)
    if file is None:
        return leave(call)  # type: ignore[no-any-return]
    has_index = call["index"] is not False and call.name != "to_feather" and call["orient"] != "records"
    names, trace = written_columns(this, index=has_index, labels=call["columns"])
    if isinstance(header := call["header"], list | tuple):
        names[len(names) - len(header) :] = map(str, header)
    if call.name == "to_json" and call["orient"] != "records":
        trace = trace.with_cells([call.doubt("a layout other than records", trace.parts())] * len(names))
    appends = str(call["mode"]).startswith("a")
    files.note_write(files.Written(file, names, trace, f"{call.name} ({stack.place(call.caller)})", appends))
    return None


@FRAME.on("to_sql")
def _to_sql(call: Call) -> None:
    """The INSERTs that it has sent asked for `inserted`."""


def inserted(call: Call) -> tuple[list[str], Trace] | None:
    if callable(call["method"]) or call["index_label"] is not None:
        return None
    return written_columns(call.before, index=call["index"] is not False)
