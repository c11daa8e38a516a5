"""Questions for DuckDB's parser and binder. None runs the user's query, or can abort their transaction."""

from __future__ import annotations

import glob
import json
import os
import re
import stat
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import duckdb

from lineage_db.catalog import Constant, Macro
from lineage_db.engine import compat
from lineage_db.engine.databases import SearchPath
from lineage_db.model import Column
from lineage_db.text.names import fold, literal, quote
from lineage_db.text.tokens import tokenize

#: What may stand before a bracket in an expression that is evaluated again: it has no effect, and
#: gives the same answer as it gave the user's statement.
_PURE = re.compile(
    r"(list|array|string|str|regexp|struct|date|to|parse|starts|ends|not|like|ilike|make|url)_\w+|date\w*"
    r"|(try_)?cast|concat(_ws)?|format|printf|strftime|today|year|month|day|quarter|replace|translate|split\w*"
    r"|lower|upper|lcase|ucase|[lr]?trim|[lr]pad|substr(ing)?|left|right|len(gth)?|contains|prefix|suffix|instr"
    r"|position|strpos|reverse|repeat|chr|ascii|range|generate_series|flatten|filter|apply|coalesce|ifnull|nullif"
    r"|if|trunc|abs|floor|ceil|round|least|greatest|row|and|or|not|in|case|when|then|else|i?like|between|from"
    r"|interval|varchar|decimal|getenv"
)
_READS_A_TABLE = ("histogram", "histogram_values")


def parse_tree(con: compat.Connection, query: str) -> str | None:
    tree = _scalar(con, f"json_serialize_sql({literal(query)}, skip_null := true, skip_empty := true)")
    return tree if tree and not tree.startswith('{"error":true') else None


def evaluate(con: compat.Connection, expression: str) -> Constant:
    for token, following in pairwise(tokenize(expression)):
        is_named = token.kind == "word" or (token.kind == "quoted" and token.value.isidentifier())
        if is_named and following.keyword == "(" and not _PURE.fullmatch(fold(token.value)):
            return None
    if re.search(r"(?i)\b(current_time|localtime)", expression):
        return None
    zone = None
    if re.search(r"(?i)current_date|today", expression):
        zone = compat.evaluate(con, "current_setting('TimeZone')")
    return _from_json(_scalar(con, f"to_json({expression})", zone))


def variable(con: compat.Connection, name: str) -> Constant:
    """Variables belong to one connection, so its binder is asked."""
    return _from_json(compat.evaluate(con, f"coalesce(to_json(getvariable({literal(name)})), 'null')"))


def describe(
    con: compat.Connection, query: str, path: SearchPath, *, in_transaction: bool
) -> tuple[Column, ...] | None:
    """In a transaction, a second cursor is asked: a missing file would abort the user's."""
    try:
        with compat.cursor(con) as side:
            # 1.5 would run the parts of a PIVOT that find its columns.
            if [statement.type.name for statement in side.extract_statements(query)] != ["SELECT"]:
                return None
            if not in_transaction:
                return compat.bind(con, query)
            compat.run(side, f"SET search_path = {literal(','.join(quote(*entry) for entry in path))}")
            return compat.bind(side, query)
    except duckdb.Error:
        return None


def local_path(con: compat.Connection, path: str) -> str:
    """Where DuckDB finds a file or glob. If several folders of its search path have it, the first."""
    if path.startswith("~"):
        home = _setting(con, "home_directory")
        path = home + path[1:] if home else os.path.expanduser(path)
    if not os.path.isabs(path) and not os.path.exists(path):
        searched = (
            os.path.join(folder, path) for folder in _setting(con, "file_search_path").split(",") if folder
        )
        path = next((each for each in searched if any(glob.iglob(each, recursive=True))), path)
    return os.path.abspath(path)


def can_be_read_again(path: str) -> bool:
    """False for standard input, a pipe or a device."""
    if re.match(r"/(dev/(?!shm/)|proc/)", path):
        return False
    try:
        mode = os.stat(os.path.expanduser(path)).st_mode
    except (OSError, ValueError):
        return True  # A glob or a URL.
    return stat.S_ISREG(mode) or stat.S_ISDIR(mode)


def is_built_in(con: compat.Connection, parts: tuple[str, ...], table: bool) -> bool:
    """DuckDB 2.0 refuses to bind a comment on its own functions. 1.5 would run one that it binds."""
    if not compat.IS_2 or (table and parts[-1] in _READS_A_TABLE):
        return False
    return "System Catalog" in _refusal(con, f"COMMENT ON MACRO {'TABLE' * table} {quote(*parts)} IS NULL")


def is_aggregate(con: compat.Connection, function: str) -> bool:
    return "cannot contain aggregates" in _refusal(con, f"SELECT 1 WHERE system.main.{quote(function)}()")


def macros(rows: Iterable[compat.Row]) -> dict[tuple[str, ...], tuple[Macro, ...]]:
    """The rows of `macros.sql`, by folded (catalog, schema, name)."""
    found: dict[tuple[str, ...], tuple[Macro, ...]] = {}
    for *name, kind, parameters, types, body in rows:
        key = tuple(map(fold, name))
        found[key] = (
            *found.get(key, ()),
            Macro(tuple(parameters), body, kind == "table_macro", tuple(types)),
        )
    return found


def _setting(con: compat.Connection, name: str) -> str:
    return compat.evaluate(con, f"coalesce(current_setting('{name}'), '')")


def _refusal(con: compat.Connection, statement: str) -> str:
    """Why a statement does not bind. It must be one that can only fail on names, which aborts nothing."""
    try:
        compat.bind(con, statement)
    except duckdb.Error as error:
        return str(error)
    return ""


def _scalar(con: compat.Connection, expression: str, time_zone: str | None = None) -> str | None:
    try:
        with compat.cursor(con) as side:
            if time_zone:
                compat.run(side, f"SET SESSION TimeZone = {literal(time_zone)}")
            text: str | None = compat.run(side, f"SELECT ({expression})::VARCHAR")[0][0]
    except duckdb.Error:
        return None
    return text


def _from_json(text: str | None) -> Constant:
    def frozen(value: Any) -> Constant:
        if isinstance(value, list):
            return tuple(map(frozen, value))
        return value if isinstance(value, str | int | float) else None

    return frozen(json.loads(text)) if text else None
