"""Rules for polars' readers and writers."""

from __future__ import annotations

import inspect
import os
from glob import glob

import polars as pl

from lineage_db.algebra import union
from lineage_db.frames import files, queries, stack
from lineage_db.frames.calls import Call
from lineage_db.frames.polars.expressions import FUNCTIONS
from lineage_db.frames.polars.frames import FRAME, leave
from lineage_db.frames.tables import named
from lineage_db.frames.trace import LostError, Trace, merged

FILE_READERS = (
    "read_csv read_parquet read_json read_ndjson read_ipc read_ipc_stream read_avro read_excel read_ods "
    "scan_csv scan_parquet scan_ndjson scan_ipc"
)
READERS = f"{FILE_READERS} read_database"


def _names(call: Call, paths: list[str]) -> list[str]:
    if isinstance(call.result, pl.DataFrame):
        return call.result.columns
    if not all(os.path.exists(path) or glob(path, recursive=True) for path in paths):
        raise LostError("a scan's columns are not known")
    # A scan of our own: the user's would remember the files as they are now, and not when it is collected.
    arguments = dict(call.given())
    return inspect.unwrap(getattr(pl, call.name))(**arguments).collect_schema().names()  # type: ignore[no-any-return]


@FUNCTIONS.on(FILE_READERS)
def _read_file(call: Call) -> Trace | None:
    found = list(map(files.file_of, call.first if isinstance(call.first, list) else [call.first]))
    sources = [file for file in found if file is not None]
    if not sources or len(sources) < len(found) or isinstance(call.result, dict):
        return None
    rows = merged([Trace.of(file, ()) for file in sources])
    try:
        names = _names(call, [file.path for file in sources])
    except Exception:
        cell = call.doubt("a scan whose columns are not known", [rows.rows])
        return Trace((cell,), cell, rows.rows)
    cells = {name: union(Trace.of(file, [name]).cell for file in sources) for name in names}
    is_renamed = call["has_header"] is not False and (call["new_columns"] or call["with_column_names"])
    if is_renamed or call["has_header"] is False:
        cells = dict.fromkeys(cells, call.doubt("columns that the file does not name", [rows.rows]))
    for added in (call["row_index_name"], call["include_file_paths"]):
        if added:
            cells[added] = Trace().cell
    return named(rows, cells)


@FUNCTIONS.on("read_database")
def _read_database(call: Call) -> Trace | None:
    parameters = (call["execute_options"] or {}).get("parameters")
    origin = queries.result_of(call["connection"], call["query"], parameters)
    if origin is None or not isinstance(call.result, pl.DataFrame):
        return None
    origin.names = tuple(call.result.columns)
    return Trace.of(origin, map(str, range(call.result.width)))


@FRAME.on("write_database")
def _write_database(call: Call) -> None:
    """The INSERTs that it has sent asked for the frame's columns."""


@FRAME.on("write_csv write_parquet write_json write_ndjson write_ipc write_ipc_stream write_avro write_excel")
@FRAME.on("sink_csv sink_parquet sink_ndjson sink_ipc")
def _write_file(call: Call) -> Trace | None:
    file = files.file_of(call.first)
    if file is None or call["lazy"] is True:
        return leave(call)  # type: ignore[no-any-return]
    names, trace = call.before
    if isinstance(call.subject, pl.LazyFrame) and trace.names is None:
        names = call.subject.collect_schema().names()
        trace = trace.with_cells([trace.cell] * len(names))
    appends = "a" in str(getattr(call.first, "mode", ""))
    files.note_write(files.Written(file, names, trace, f"{call.name} ({stack.place(call.caller)})", appends))
    return None
