"""Hooks, DB-API cursors, SQLAlchemy, BigQuery's client and duckdb: calls that run SQL or move rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from lineage_db.scanner.flow.frames import Cell, Frame
from lineage_db.scanner.libraries.connections import dialect_of, sql_text
from lineage_db.scanner.libraries.data import OnlyRow, Row, Rows, Values, data_in, foreign, frame_of
from lineage_db.scanner.libraries.pandas.frame import DataFrame
from lineage_db.scanner.libraries.scene import Scene
from lineage_db.scanner.python.values import DECLINED, Call, Symbol, as_list, is_known, leaves, text, words
from lineage_db.scanner.sql.script import looks_like_sql
from lineage_db.text.names import fold

_RUNS_SQL = re.compile(r"exec|^run|query|sql|^get_(records|first|pandas_df|df)")
_SURELY_RUNS_SQL = words(
    "exec_driver_sql execute execute_string executemany executescript get_df get_first get_pandas_df "
    "get_records query query_and_wait run sql"
)
_DATABASE_WORDS = re.compile(r"(?i)cursor|conn|engine|(?:sql|db|api)hook|^(?:con|cur|hook|db)\b")
_TO_PANDAS = words("df fetch_df fetch_pandas_all fetchdf get_df get_pandas_df to_dataframe to_df to_pandas")
_ALL_ROWS = words(
    "all arrow execute fetch_arrow_table fetchall fetchmany limit mappings result to_arrow_table"
)
_ONE_ROW = words("fetchone first get_first one")


class Result(Rows):
    """The rows of a query: a cursor's, a job's, or a DuckDB relation."""

    def elements(self) -> Sequence[Any]:
        return [Row(self.scene, self.frame)]

    def item(self, key: Any) -> Any:
        return self if isinstance(key, slice) else OnlyRow(self.scene, self.frame)

    def invoke(self, name: str, call: Call) -> Any:
        scene, target = self.scene, call.get(0, "table_name", "file_name", "view_name")
        if name in _TO_PANDAS:
            return DataFrame(scene, self.frame)
        if name in _ALL_ROWS or name in _ONE_ROW:
            return self if name in _ALL_ROWS else OnlyRow(scene, self.frame)
        if name in ("scalar", "scalar_one", "keys"):
            return self.names() if name == "keys" else self.pick(0)
        if name in ("create", "to_table", "create_view", "to_view"):
            return scene.storage.write(scene.table(target), self.frame, scene.at, replaces=True)
        if name in ("write_parquet", "write_csv", "to_parquet", "to_csv"):
            return scene.storage.write(scene.file(target), self.frame, scene.at, replaces=True)
        if name == "insert_into":
            return scene.storage.append_by_position(scene.table(target), self.frame, scene.at)
        return None if name in ("show", "close", "commit") else self.unknown_method(name, call)


def call(scene: Scene, function: Symbol, call: Call) -> Any:
    name, owner = function.name, function.parent
    if (
        owner
        and (last := owner.memory.get("last result"))
        and name in _TO_PANDAS | _ALL_ROWS | _ONE_ROW
        and (not call.args or name == "fetchmany")
    ):
        return scene.machine.invoke(last, name, call)
    if model := _MOVES.get(name):
        return model(scene, function, call)
    if not _RUNS_SQL.search(name):
        return DECLINED
    given = [
        sql_text(each) for each in as_list(call.get(0, "sql", "query", "statement", "operation", "sql_text"))
    ]
    scripts = [each.text() if isinstance(each, Values) else each for each in given]
    if not any(isinstance(each, str) and looks_like_sql(each) for each in scripts):
        scripts = [each for each in call.values()[1:] if isinstance(each, str) and looks_like_sql(each)]
        if not scripts and given and name in _SURELY_RUNS_SQL and _is_database(owner):
            scripts = given
    return _run(scene, function, scripts, call) if scripts else DECLINED


def _is_database(owner: Symbol | None) -> bool:
    return owner is not None and bool(dialect_of(owner) or _DATABASE_WORDS.search(owner.path))


def _run(scene: Scene, function: Symbol, scripts: list[Any], call: Call) -> Any:
    dialect = dialect_of(function, *(each for each in call.values() if isinstance(each, Symbol)))
    variable = _variables(scene) if dialect == "duckdb" else None
    bound = bound_to(scene, call.get(1, "parameters", "params", "vars", "seq_of_parameters"), function.name)
    request = replace(scene.request(dialect, variable), bound=bound)
    rows = None
    for script in scripts:
        rows = scene.session.run(text(script), request) or rows
    if any(isinstance(each, Values) for each in as_list(call.get(0))) and rows is None:
        scene.report("W_DYNAMIC_SQL", "data is formatted into the text of a statement, and is not traced")
    if rows is None:
        return Symbol("()", function, Call())
    job_config = call.kwargs.get("job_config")
    if isinstance(job_config, Symbol) and job_config.arguments:
        destination = job_config.memory.get("destination") or job_config.arguments.kwargs.get("destination")
        if destination is not None:
            scene.storage.write(scene.table(destination), rows, scene.at, sql=text(scripts[-1]))
    result = Result(scene, rows)
    if function.parent:
        scene.machine.branches.store(function.parent.memory, "last result", result)
    return result.invoke(function.name, Call()) if function.name in _TO_PANDAS | _ONE_ROW else result


def _variables(scene: Scene) -> Callable[[str], Frame | None]:
    """DuckDB reads a data frame by its variable's name."""

    def find(name: str) -> Frame | None:
        found = [each for each in leaves(scene.machine.lookup(name, None)) if isinstance(each, Rows)]
        return frame_of(scene, found)

    return find


def bound_to(scene: Scene, parameters: Any, method: str) -> tuple[Frame, dict[int | str, Cell]] | None:
    many = "many" in method or (
        isinstance(parameters, list) and isinstance(next(iter(parameters), None), Rows | dict)
    )
    frame = frame_of(scene, parameters if many or isinstance(parameters, Rows) else [parameters])
    if frame is None and "many" in method and not is_known(parameters):
        frame = foreign(scene, "outside the scanned code")
    if frame is None:
        return None
    holder = Row(scene, frame)
    positions = range(100 if frame.rest else len(frame.columns))
    keys: list[int | str] = [*positions, *(name for name in frame.columns if name.isidentifier())]
    return frame, {key: holder.pick(key).cell for key in keys}


def _insert(scene: Scene, table: str, rows: Any, names: Any) -> None:
    frame = frame_of(scene, rows)
    if frame is None and not is_known(rows):
        frame = foreign(scene, "outside the scanned code")
    if frame is None:
        scene.storage.write(table, Frame(from_code=True), scene.at)
    elif names:
        scene.storage.write(table, replace(Rows(scene, frame).relabelled(names), from_code=True), scene.at)
    else:
        scene.storage.append_by_position(table, replace(frame, from_code=True), scene.at)


def _insert_rows(scene: Scene, function: Symbol, call: Call) -> Any:
    return _insert(
        scene, scene.table(call.get(0, "table")), call.get(1, "rows"), call.get(2, "target_fields")
    )


def _execute_values(scene: Scene, function: Symbol, call: Call) -> Any:
    """psycopg2's, whose one `%s` stands for all rows."""
    statement = text(call.get(1, "sql"))
    listed = re.search(r"\(([^()]*)\)\s*values\s*%s", statement, re.IGNORECASE)
    if listed:
        statement = statement.replace("%s", "(" + ", ".join(["%s"] * len(listed[1].split(","))) + ")", 1)
    return _run(
        scene, Symbol("executemany", function), [statement], Call([statement, call.get(2, "argslist")])
    )


def _write_frame(rows: tuple[int, str], table: tuple[int, str]) -> Callable[[Scene, Symbol, Call], Any]:
    def model(scene: Scene, function: Symbol, call: Call) -> Any:
        frame = frame_of(scene, call.get(*rows)) or foreign(scene, "outside the scanned code")
        dataset = scene.table(call.kwargs.get("database"), call.kwargs.get("schema"), call.get(*table))
        scene.storage.write(dataset, frame, scene.at)
        return Symbol("job")

    return model


def _load(table: tuple[int, str], files: tuple[int, str]) -> Callable[[Scene, Symbol, Call], Any]:
    def model(scene: Scene, function: Symbol, call: Call) -> Any:
        dataset = scene.table(call.get(*table))
        for file in as_list(call.get(*files)):
            rows = scene.storage.loaded(scene.file(file), scene.storage.peek(dataset), [], scene.at)
            scene.storage.write(dataset, replace(rows, from_code=True), scene.at)
        return Symbol("job")

    return model


def _dump(scene: Scene, function: Symbol, call: Call) -> Any:
    rows = scene.storage.read(scene.table(call.get(0, "table", "source")))
    for file in as_list(call.get(1, "tmp_file", "destination_uris")):
        scene.storage.write(scene.file(file), rows, scene.at, replaces=True)
    return Symbol("job")


def _copy_expert(scene: Scene, function: Symbol, call: Call) -> Any:
    file = call.get(1, "filename", "file")
    held = file.memory.get("rows") if isinstance(file, Symbol) else None
    statement = text(call.get(0, "sql"))
    if held and (copy := re.match(r"(?is)\s*copy\s+([^\s(]+)\s*(?:\((.*?)\))?\s*from\b", statement)):
        names = [name.strip(' "\n') for name in copy[2].split(",")] if copy[2] else None
        return _insert(scene, scene.table(copy[1]), held, names)
    path = "'" + text(file).replace("'", "''") + "'"
    return (
        scene.session.run(
            re.sub(r"(?i)\bstd(in|out)\b", lambda _: path, statement), scene.request("postgres")
        )
        and None
    )


def _copy_from(scene: Scene, function: Symbol, call: Call) -> Any:
    """psycopg2's short form of `copy_expert`; so is `copy_to`."""
    table, names = call.get(1, "table"), as_list(call.get(None, "columns"))
    if table is None or not _is_database(function.parent):
        return DECLINED
    listed = f"({', '.join(map(text, names))})" if names else ""
    direction = "FROM STDIN" if function.name == "copy_from" else "TO STDOUT"
    return _copy_expert(
        scene, function, Call([f"COPY {text(table)} {listed} {direction}", call.get(0, "file")])
    )


def _orm(scene: Scene, function: Symbol, call: Call) -> Any:
    if call.discarded and re.search(r"(?i)session", function.path):
        scene.report("W_OPAQUE_CALL", f"{function.path} writes through an ORM, which is not traced")
        return None
    return DECLINED


def _duckdb(model: Callable[[Scene, str, Call], Any]) -> Callable[[Scene, Symbol, Call], Any]:
    return lambda scene, function, call: (
        model(scene, function.name, call) if dialect_of(function) == "duckdb" else DECLINED
    )


def _register(scene: Scene, name: str, call: Call) -> None:
    rows = call.get(1, "python_object")
    scene.session.temporary[fold(text(call.get(0, "view_name")))] = frame_of(scene, rows) or foreign(
        scene, "a Python object"
    )


def _relation(scene: Scene, name: str, call: Call) -> Any:
    source = call.get(0)
    if data_in(source):
        return Result(scene, frame_of(scene, source) or Frame())
    return Result(
        scene, scene.storage.read(scene.table(source) if name in ("table", "view") else scene.file(source))
    )


_MOVES: dict[str, Callable[[Scene, Symbol, Call], Any]] = {
    "append": _duckdb(
        lambda scene, _, call: _insert(scene, scene.table(call.get(0)), call.get(1, "df"), None)
    ),
    "bulk_dump": _dump,
    "bulk_load": _load((0, "table"), (1, "tmp_file")),
    "copy_expert": _copy_expert,
    "copy_from": _copy_from,
    "copy_to": _copy_from,
    "execute_batch": _execute_values,
    "execute_values": _execute_values,
    "extract_table": _dump,
    "insert_rows": _insert_rows,
    "load_table_from_dataframe": _write_frame((0, "dataframe"), (1, "destination")),
    "load_table_from_uri": _load((1, "destination"), (0, "source_uris")),
    "register": _duckdb(_register),
    "write_pandas": _write_frame((1, "df"), (2, "table_name")),
    **dict.fromkeys(
        words("add add_all bulk_insert_mappings bulk_save_objects bulk_update_mappings merge"), _orm
    ),
    **dict.fromkeys(
        ("from_df", "read_csv", "read_json", "read_parquet", "table", "view"), _duckdb(_relation)
    ),
}
