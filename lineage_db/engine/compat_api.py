"""The part of `compat` that is about relations and appenders: private names, and SQL for objects."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import duckdb

from lineage_db.engine.compat import (
    CLASS_MODULE,
    IS_2,
    PLAIN,
    PREPARE_SCRIPT,
    PYTHON_SOURCE_PREFIX,
    Connection,
)
from lineage_db.text.names import quote

#: 2.0's relations call these to capture the caller's variables, and to keep the rows of a result.
BIND, KEEP_ROWS = "_bind", "_register_collection"
#: Behind `from_df()` and `from_arrow()` on 2.0.
REGISTER_SOURCE = "_register_source"
#: Behind `to_arrow_table()` and `to_arrow_reader()` of a 2.0 connection.
FETCH_ARROW = "_result_as_arrow"
#: The names under which a query appender's DML sees the buffered rows, and its `source` query.
APPENDER_BUFFER, APPENDER_DATA = "appender_buffer", "appender_data"
#: Whether a script can be run in steps, with the result of running it whole.
CAN_STEP = not IS_2 or {PREPARE_SCRIPT, KEEP_ROWS} <= PLAIN.keys()

_NO_STATEMENT = ")"

# Where 2.0 gives an object a name, 1.5 prints its address or its rows.
_ADDRESS = r"\b(?:pandas|arrow)_scan(?:_dumb)?\(0x[0-9a-f, x]+\)"
_ROWS = r'ColumnDataCollection - \[.*?\]\n AS (?P<alias>\w+|"(?:[^"]|"")+")(?=\()'
_VARIABLE = rf"(?P<variable>\w+) AS \(SELECT \* FROM (?P<scan>{_ADDRESS})\)"
_PRINTED = rf"(?s){_VARIABLE}|{_ADDRESS}(?: AS (?P<alias_of_frame>\w+_[0-9a-f]{{16}}))?|{_ROWS}"


def as_parsed(script: str) -> str:
    """1.5 stops reading at a NUL."""
    return script if IS_2 else script.partition("\0")[0]


def is_refused_whole(con: Connection, script: str) -> bool:
    """Whether none of a script would run. 1.5 first parses all of it; 2.0 only reads its tokens first."""
    try:
        PLAIN["extract_statements"](con, f"{_NO_STATEMENT};{script}" if IS_2 else script)
    except duckdb.ParserException as error:
        message = str(error).partition("\n")[0].replace('\\"', '"')  # JSON, under errors_as_json
        return not IS_2 or f'"{_NO_STATEMENT}"' not in message
    except Exception:
        return True
    return False


def query_of(relation: duckdb.DuckDBPyRelation) -> str:
    """A relation as SQL, in which each Python object has a name that starts with PYTHON_SOURCE_PREFIX."""
    if IS_2:
        text: str = getattr(type(relation), "_registry_text", type(relation).sql_query)(relation)
        return text
    if holds_rows(relation):
        return f"FROM {quote(PYTHON_SOURCE_PREFIX + relation.alias)}"

    def named(match: re.Match[str]) -> str:
        if match["variable"]:
            return f"{match['variable']} AS (SELECT * FROM {_scan_name(match)})"
        alias = match["alias"] or match["alias_of_frame"]
        return f"{quote(PYTHON_SOURCE_PREFIX + alias)} AS {alias}" if alias else PYTHON_SOURCE_PREFIX

    return re.sub(_PRINTED, named, relation.sql_query())


def scanned_variables(relation: duckdb.DuckDBPyRelation) -> list[tuple[str, str]]:
    """The Python variables that a 1.5 relation reads, each with the name that `query_of` gives it."""
    return [(match["variable"], _scan_name(match)) for match in re.finditer(_VARIABLE, relation.sql_query())]


def _scan_name(match: re.Match[str]) -> str:
    address = re.findall(r"0x\w+", match["scan"])[0]
    return f"{PYTHON_SOURCE_PREFIX}{match['variable']}_{address}"


def connection_of(relation: duckdb.DuckDBPyRelation) -> Connection:
    """Only 2.0 tells."""
    con: Connection = getattr(relation, "_con")  # noqa: B009
    return con


def holds_rows(relation: duckdb.DuckDBPyRelation) -> bool:
    return relation.type == "MATERIALIZED_RELATION"


def captured(signature: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """From what BIND returns with `capture=True`: each variable that was read, and its handle."""
    return list(signature[5])


def belongs_to(relation: duckdb.DuckDBPyRelation, con: Connection) -> bool:
    """A 1.5 relation does not tell its connection, but refuses to be combined across two."""
    try:
        probe = PLAIN["sql"](con, "SELECT 1")  # not kept: it would keep its connection open
    except duckdb.Error:
        return False  # no write could succeed on it
    try:
        probe.union(relation)
    except duckdb.Error as error:
        return not isinstance(error, duckdb.ConnectionException) and "different connections" not in str(error)
    return True


def subclass(base: type, methods: dict[str, Callable[..., Any]]) -> type:
    """A class that an instance of one of 2.0's classes can be given in place of its own."""
    return type(base.__name__, (base,), {**methods, "__slots__": (), "__module__": CLASS_MODULE})
