"""Arrow: its rules, and which of its objects are watched.

Its tables cannot be changed, so a method with no rule merely gives a table that is not followed. Its classes
are compiled, so their methods are wrapped, once the first table is followed.
"""

from __future__ import annotations

import ctypes
import gc
import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from lineage_db.algebra import CONSTANT, Cell, union
from lineage_db.frames import files, stack, store, values, watch
from lineage_db.frames.calls import Call, Library, Rules
from lineage_db.frames.tables import Table, in_order, joined, named, placed, stacked
from lineage_db.frames.trace import NOTHING, LostError, Trace, merged
from lineage_db.model import Subtype

#: For tables, batches, readers of batches and columns.
TABLE = Rules()
#: For `pyarrow` itself, and for its modules of file formats.
FUNCTIONS = Rules()
COMPUTE = Rules()
GROUPS = Rules()

_TABLES = (pa.Table, pa.RecordBatch)
_COLUMNS = (pa.ChunkedArray, pa.Array)
_MAKERS = ("from_arrays", "from_batches", "from_pandas", "from_pydict", "from_pylist")
_MASKING = ("count", "count_distinct")
_FILE_FUNCTIONS = {
    "pyarrow.parquet": "read_table write_table",
    "pyarrow.feather": "read_table write_feather",
    "pyarrow.orc": "read_table write_table",
    "pyarrow.csv": "read_csv write_csv",
    "pyarrow.json": "read_json",
}


def _names(value: Any) -> list[str]:
    return value.schema.names if hasattr(value, "schema") else [""]


def _table(value: Any, call: Call) -> Table:
    names, trace = tuple(_names(value)), store.get(value)
    if type(trace) is not Trace or len(trace.cells) != len(names):
        unknown = call.unknown(f"an unfollowed {type(value).__name__}")
        trace = Trace((unknown,) * len(names), rows=unknown)
    return Table(names, trace)


def _subject(call: Call) -> Table:
    """The table of a method, or the first argument of the function that does the same."""
    return call.before or _table(_inputs(call)[0], call)


def _inputs(call: Call) -> list[Any]:
    return [value for name, value in call.given() if name not in ("memory_pool", "options")]


def _at(this: Table, column: str | int) -> Cell:
    return this.trace.cells[column] if isinstance(column, int) else this.column(column)


@TABLE.on("combine_chunks unify_dictionaries replace_schema_metadata rename_columns to_reader")
@TABLE.on("read_all read_next_batch chunk")
def _same(call: Call) -> Trace:
    return call.before.trace  # type: ignore[no-any-return]


@TABLE.on("to_pandas read_pandas")
def _to_pandas(call: Call) -> Trace:
    this: Table = call.before
    if call.result.ndim == 1:
        return this.trace
    index = tuple(this.cells.get(name, CONSTANT) for name in call.result.index.names)
    return this.trace.with_cells(this.column(str(name)) for name in call.result.columns)._replace(index=index)


@TABLE.on("to_batches")
def _to_batches(call: Call) -> None:
    for batch in call.result:
        store.put(batch, call.before.trace)


@TABLE.on("column")
def _column(call: Call) -> Trace:
    return call.before.trace.with_cells([_at(call.before, call.first)])  # type: ignore[no-any-return]


@TABLE.on("select")
def _select(call: Call) -> Trace:
    return call.before.trace.with_cells(_at(call.before, each) for each in call.first)  # type: ignore[no-any-return]


@TABLE.on("drop drop_columns remove_column")
def _drop(call: Call) -> Trace:
    return named(call.before.trace, call.before.cells)


@TABLE.on("append_column add_column set_column")
def _put_column(call: Call) -> Trace:
    this: Table = call.before
    column = call["column"]
    trace, cell = placed(this.trace, call.trace(column, is_data=True))
    cells, at = list(trace.cells), len(trace.cells) if call["i"] is None else call["i"]
    cells[at : at + (call.name == "set_column")] = [cell]
    return trace.with_cells(cells)


@TABLE.on("cast")
def _cast(call: Call) -> Trace:
    this: Table = call.before
    if not isinstance(call.subject, _TABLES):
        return this.trace.through(Subtype.TRANSFORMATION)
    changes = zip(this.trace.cells, call.subject.schema.types, call.result.schema.types, strict=True)
    return this.trace.with_cells(
        c if old == new else c.through(Subtype.TRANSFORMATION) for c, old, new in changes
    )


def _condition(call: Call, this: Table, table: Any, test: Any) -> Trace:
    """A mask, or an expression. Arrow lists no expression's fields, but refuses a table that lacks one."""
    if not isinstance(test, pa._compute.Expression):
        return call.trace(test, is_data=True)
    text, empty, needed = str(test), table.schema.empty_table(), []
    if "FieldPath" in text:
        raise LostError("it names columns by position")
    for name in (name for name in this.names if name in text):
        try:
            empty.drop_columns([name]).filter(test)
        except pa.ArrowInvalid:
            needed.append(name)
    return merged([Trace((this.columns(needed),)), values.plain(test, call.caller, call.describe)])


@TABLE.on("filter take slice drop_null unique")
@COMPUTE.on("filter take drop_null unique array_filter array_take")
def _some_rows(call: Call) -> Trace:
    this, inputs = _subject(call), _inputs(call)
    table = call.subject if call.before else inputs.pop(0)
    if call.name in ("drop_null", "unique"):
        return this.trace.steered(
            this.trace.cell, Subtype.GROUP_BY if call.name == "unique" else Subtype.FILTER
        )
    chosen = (
        _condition(call, this, table, inputs[0]) if "filter" in call.name else merged(map(call.trace, inputs))
    )
    is_order = any(flow.subtype is Subtype.SORT for flow in chosen.cell.flows)
    return this.trace.steered_by(chosen, Subtype.SORT if is_order else Subtype.FILTER)


def _sort_keys(this: Table, keys: Any) -> Cell:
    if not keys or len(this.names) == 1:
        return this.trace.cell
    return this.columns(
        [keys] if isinstance(keys, str) else (key if isinstance(key, str) else key[0] for key in keys)
    )


@TABLE.on("sort_by sort")
def _sort(call: Call) -> Trace:
    return call.before.trace.steered(_sort_keys(call.before, call["sorting"]), Subtype.SORT)  # type: ignore[no-any-return]


@COMPUTE.on("sort_indices array_sort_indices")
def _sort_indices(call: Call) -> Trace:
    this = _subject(call)
    return this.trace.with_cells([_sort_keys(this, call["sort_keys"]).through(Subtype.SORT)])


@TABLE.on("fill_null is_null is_valid is_nan dictionary_encode")
def _compute(call: Call) -> Trace | None:
    if isinstance(call.result, pa._compute.Expression):
        return None
    operands = [call.subject, *_inputs(call)] if call.before else _inputs(call)
    if any(isinstance(each, _TABLES) for each in operands):
        raise LostError
    if call["options"] is not None:
        operands.append(call["options"])
    if call.name in ("struct_field", "value_counts") and len(call.trace(operands[0]).cell.flows) > 1:
        raise LostError("a struct's fields are not told apart")
    traces = [NOTHING if isinstance(each, pa.DataType) else call.operand(each) for each in operands]
    trace = next((t for t, each in zip(traces, operands, strict=True) if isinstance(each, _COLUMNS)), NOTHING)
    cells = []
    for position, (other, each) in enumerate(zip(traces, operands, strict=True)):
        is_beside = isinstance(each, _COLUMNS) and not (position and call.name in ("is_in", "index_in"))
        trace, cell = placed(trace, other) if is_beside else (trace.reading(other), other.cell)
        cells.append(
            cell.through(Subtype.CONDITIONAL)
            if position == 0 and call.name in ("if_else", "case_when")
            else cell
        )
    is_aggregate = isinstance(call.result, pa.Scalar) and any(isinstance(each, _COLUMNS) for each in operands)
    subtype = (
        Subtype.AGGREGATION if is_aggregate or call.name.startswith("cumulative") else Subtype.TRANSFORMATION
    )
    return trace.with_cells([union(cells).through(subtype, call.name in _MASKING)])


COMPUTE.default = _compute
COMPUTE.ignore("field scalar get_function list_functions function_registry")


@TABLE.on("join")
def _join(call: Call) -> Trace:
    left, right, how = call.before, _table(call["right_table"], call), call["join_type"]
    ours, theirs = (
        [k] if isinstance(k, str) else list(k) for k in (call["keys"], call["right_keys"] or call["keys"])
    )
    if call["filter_expression"] is not None:
        raise LostError("it has a filter")
    keys = union([left.columns(ours), right.columns(theirs)])
    pairs = zip(ours, theirs, strict=True) if call["coalesce_keys"] else ()
    return joined(left, right, keys, how, pairs, (call["left_suffix"] or "", call["right_suffix"] or ""))


class Groups(NamedTuple):
    """The state of a `group_by`."""

    table: Table
    keys: list[str]

    @property
    def trace(self) -> Trace:
        return self.table.trace.steered(self.table.columns(self.keys), Subtype.GROUP_BY)


@TABLE.on("group_by")
def _group_by(call: Call) -> Groups:
    return Groups(call.before, [call["keys"]] if isinstance(call["keys"], str) else list(call["keys"]))


@GROUPS.on("aggregate")
def _aggregate(call: Call) -> Trace:
    table, keys = call.before
    cells = {key: table.column(key) for key in keys}
    for target, function, *_ in call["aggregations"]:
        names = [target] if isinstance(target, str) else list(target)
        cell = table.columns(names) if names else table.trace.rows
        cells["_".join([*names, function])] = cell.through(Subtype.AGGREGATION, function in _MASKING)
    return named(call.before.trace, cells)


@FUNCTIONS.on("concat_tables concat_batches from_batches")
def _concat(call: Call) -> Trace:
    if not isinstance(call.first, list | tuple):
        raise LostError("its tables are not known")
    return stacked([_table(each, call) for each in call.first])


@FUNCTIONS.on("array chunked_array concat_arrays scalar")
def _array(call: Call) -> Trace:
    data = call.operand(call.first) if call.name == "scalar" else call.trace(call.first, is_data=True)
    trace = merged([data, call.trace(call["mask"])])
    return Trace((trace.cell,), trace.steering, trace.rows)


@FUNCTIONS.on("table record_batch from_pandas from_pydict from_arrays")
def _construct(call: Call) -> Trace | None:
    data, names = call.first, _names(call.result)
    if (library := values.library_of(data)) is not None:
        found = library.columns(data)
        if found is None:
            return None
        levels = zip(getattr(getattr(data, "index", None), "names", ()), found[1].index, strict=False)
        index = {name or f"__index_level_{at}__": cell for at, (name, cell) in enumerate(levels)}
        return named(found[1], index | Table(tuple(found[0]), found[1]).cells)
    columns = data if isinstance(data, Mapping) else dict(zip(names, data, strict=True))
    key = (lambda name: name) if isinstance(data, Mapping) else (lambda name: (name,))
    traces = {name: call.trace(columns[name], key(name), is_data=True) for name in names}
    trace, cells = next((each for each in traces.values() if not each.is_constant), NOTHING), {}
    for name, each in traces.items():
        trace, cells[name] = placed(trace, each)
    return named(trace, cells)


@FUNCTIONS.on("from_pylist")
def _from_rows(call: Call) -> Trace:
    return call.columns_of_rows(call.first, _names(call.result), by_position=False)


@TABLE.on("to_pylist")
def _to_rows(call: Call) -> Trace:
    this: Table = call.before
    if not isinstance(call.subject, _TABLES):
        return this.trace
    call.parts = this.row_parts(by_name=True)
    return this.trace.with_cells([call.doubt("values of several columns", this.trace.parts())])


@FUNCTIONS.on("read_table read_csv read_json")
def _read_file(call: Call) -> Trace | None:
    file = files.file_of(call.first)
    if file is None:
        return None
    trace, options = Trace.of(file, _names(call.result)), call["read_options"]
    if getattr(options, "column_names", None) or getattr(options, "autogenerate_column_names", False):
        trace = trace.with_cells(
            [call.doubt("columns that the file does not name", [trace.rows])] * len(trace.cells)
        )
    if call["filters"] is None:
        return trace
    if not isinstance(call["filters"], list):
        return trace.steered(call.doubt("a filter", [trace.rows]), Subtype.FILTER)
    tests = [test for each in call["filters"] for test in ([each] if isinstance(each[0], str) else each)]
    return trace.steered(Trace.of(file, [test[0] for test in tests]).cell, Subtype.FILTER)


@FUNCTIONS.on("write_table write_csv write_feather")
def _write_file(call: Call) -> None:
    table, target = list(call.arguments.values())[:2]
    library = values.library_of(table)
    if (file := files.file_of(target)) and (found := library and library.columns(table)):
        files.note_write(files.Written(file, *found, f"{call.name} ({stack.place(call.caller)})"))


class Arrow(Library):
    frame_types = (*_TABLES, *_COLUMNS, pa.RecordBatchReader, pa.Scalar)

    def watch_readers(self) -> None:
        for name, functions in _FILE_FUNCTIONS.items():
            if (module := sys.modules.get(name)) is not None:
                self._watch_functions(module, functions.split())
        if "pandas" in sys.modules or "polars" in sys.modules:
            self._watch_functions(pa, ["table"])
            self._wrap_methods(pa.Table, Rules(), FUNCTIONS, ["from_pandas"])

    def watch_all(self) -> None:
        import pyarrow.compute as compute

        values.LEFT.note_unseen()  # `to_numpy` and `as_py` are not watched
        watch.functions(self, COMPUTE, compute, [name for name in vars(compute) if name[0] != "_"])
        self._watch_functions(pa, [name for name in FUNCTIONS if name in vars(pa)])
        for kind in (*_TABLES, *_COLUMNS, pa.RecordBatchReader):
            self._wrap_methods(kind, TABLE, FUNCTIONS, [*TABLE, *(_MAKERS if kind in _TABLES else ())])
        self._wrap_methods(pa.TableGroupBy, GROUPS, FUNCTIONS, GROUPS)

    def _watch_functions(self, module: Any, names: list[str]) -> None:
        watch.functions(self, FUNCTIONS, module, names)
        for name in names:
            function = vars(module).get(name)
            if "cython" in type(function).__name__ and watch.is_watching():
                wrapper = watch.compiled(self, FUNCTIONS, name, function, is_method=False)
                wrapper.__module__ = module.__name__  # so that pickle finds it
                setattr(module, name, wrapper)

    def _wrap_methods(self, kind: type, methods: Rules, makers: Rules, names: Iterable[str]) -> None:
        (members,) = (each for each in gc.get_referents(vars(kind)) if isinstance(each, dict))
        for name in names:
            member = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
            if "cython" not in type(getattr(member, "__func__", member)).__name__:
                continue  # this class has none, or it is wrapped already
            if isinstance(member, classmethod | staticmethod):
                wrapper = watch.compiled(
                    self,
                    makers,
                    name,
                    member.__func__,
                    is_method=False,
                    skips=isinstance(member, classmethod),
                )
                members[name] = type(member)(wrapper)
            else:
                members[name] = watch.compiled(self, methods, name, member, is_method=True)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))

    def describe(self, subject: Any, call: Call) -> Any:
        state = store.get(subject)
        if state is None and not any(store.get(each) is not None for each in call.arguments.values()):
            return None
        return state if type(state) is Groups else _table(subject, call)

    def keep(self, frame: Any, trace: Trace, call: Call | None) -> None:
        names, unknown = _names(frame), CONSTANT
        if call is not None and trace.names is not None and not set(names) <= set(trace.names):
            unknown = call.doubt("a column", trace.parts())
        store.put(frame, in_order(trace, names, unknown))

    def keep_lost(self, frame: Any, lost: Trace) -> None:
        store.put(frame, lost.with_cells(lost.cells * len(_names(frame))))

    def columns(self, frame: Any) -> tuple[list[str], Trace] | None:
        trace = store.get(frame)
        return (_names(frame), trace) if type(trace) is Trace else None

    def names(self, frame: Any) -> list[str]:
        return _names(frame)


LIBRARY = Arrow()
