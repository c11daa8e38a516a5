"""Questions for DuckDB's parser and binder. None runs the user's query."""

from __future__ import annotations

import json
import os
import re
import stat
import time
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import duckdb

from lineage_db.catalog import Constant, Macro
from lineage_db.engine import compat
from lineage_db.model import Column, ObjectKind
from lineage_db.text.files import render
from lineage_db.text.names import fold, literal, quote
from lineage_db.text.tokens import tokenize

#: What may stand before a bracket in an expression that is evaluated again: it has no effect, and
#: gives the same answer as it gave the user's statement.
_PURE = (
    r"(list|array|string|str|regexp|struct|date|to|parse|starts|ends|not|like|ilike|make|url)_\w+|date\w*"
    r"|(try_)?cast|concat(_ws)?|format|printf|strftime|today|year|month|day|quarter|replace|translate|split\w*"
    r"|lower|upper|lcase|ucase|[lr]?trim|[lr]pad|substr(ing)?|left|right|len(gth)?|contains|prefix|suffix|instr"
    r"|position|strpos|reverse|repeat|chr|ascii|range|generate_series|flatten|filter|apply|coalesce|ifnull|nullif"
    r"|if|trunc|abs|floor|ceil|round|least|greatest|row|and|or|not|in|case|when|then|else|i?like|between|from"
    r"|interval|varchar|decimal|getenv"
)
_READS_A_TABLE = ("histogram", "histogram_values")
#: File times move in steps of a few milliseconds, or on the oldest file systems of up to two seconds.
_SHORT_TICK_NS, _LONG_TICK_NS = 10**8, 3 * 10**9
_NOT_A_PLAIN_PATH = re.compile(r"[*?\[]|^~|^/(dev|proc)/")


def locate(
    con: compat.Connection, names: Iterable[tuple[str, ...]]
) -> tuple[tuple[str, ...], ObjectKind] | None:
    """The first of some fully qualified names, alike in their last part, that is a table or view.

    No view is bound: one over a missing file would abort the user's transaction.
    """
    listed = None
    for parts in names:
        kind = compat.table_kind(con, parts)
        if kind is None:
            if listed is None:
                rows = compat.peek(con, render("engine/sql/named_relations", name=literal(parts[-1])))
                listed = {tuple(map(fold, row[:3])): row[3] for row in rows}
            kind = listed.get(tuple(map(fold, parts)))
        if kind in ("TABLE", "VIEW"):
            return parts, ObjectKind(kind)
    return None


def columns(con: compat.Connection, query: str) -> tuple[Column, ...] | None:
    """A query's columns. None if it does not bind."""
    try:
        return _as_columns(*compat.signature(con, query))
    except duckdb.Error:
        return None


def table_columns(con: compat.Connection, parts: tuple[str, ...]) -> tuple[Column, ...] | None:
    try:
        return _as_columns(*compat.table_signature(con, parts))
    except duckdb.Error:
        return None


def parse_tree(con: compat.Connection, query: str) -> str | None:
    tree = _scalar(
        con, f"system.main.json_serialize_sql({literal(query)}, skip_null := true, skip_empty := true)"
    )
    return tree if tree and not tree.startswith('{"error":true') else None


def evaluate(con: compat.Connection, expression: str) -> Constant:
    for token, following in pairwise(tokenize(expression)):
        is_named = token.kind == "word" or (token.kind == "quoted" and token.value.isidentifier())
        if is_named and following.keyword == "(" and not re.fullmatch(_PURE, fold(token.value)):
            return None
    if re.search(r"(?i)\b(current_time|localtime)", expression):
        return None
    zone = None
    if re.search(r"(?i)current_date|today", expression):
        zone = compat.evaluate(con, "system.main.current_setting('TimeZone')")
    return _from_json(_scalar(con, f"system.main.to_json({expression})", zone))


def variable(con: compat.Connection, name: str) -> Constant:
    """Variables belong to one connection, so its binder is asked."""
    return _from_json(
        compat.evaluate(
            con, f"coalesce(system.main.to_json(system.main.getvariable({literal(name)})), 'null')"
        )
    )


def describe(con: compat.Connection, query: str) -> tuple[Column, ...] | None:
    """Like `columns`, for the user's query. 1.5 would run the parts of a PIVOT that find its columns."""
    is_select = [statement.type.name for statement in compat.PLAIN["extract_statements"](con, query)] == [
        "SELECT"
    ]
    return columns(con, query) if is_select else None


def local_path(con: compat.Connection, path: str) -> str:
    """Where DuckDB finds a file or glob. If several folders of its search path have it, the first."""
    if path.startswith("~"):
        home = _setting(con, "home_directory")
        path = home + path[1:] if home else os.path.expanduser(path)
    if not os.path.isabs(path) and not os.path.exists(path):
        import glob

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


def file_versions(paths: Iterable[str]) -> tuple[object, ...] | None:
    """What changes whenever one of some local files does. None for anything else, such as a glob.

    Also None for a file so new that it could change again within one tick of the file system's clock.
    """
    versions = []
    for path in paths:
        try:
            found = os.stat(path)
        except (OSError, ValueError):
            return None
        changed_ns = max(found.st_mtime_ns, found.st_ctime_ns)
        tick_ns = _SHORT_TICK_NS if found.st_mtime_ns % 10**9 else _LONG_TICK_NS
        is_plain = stat.S_ISREG(found.st_mode) and not _NOT_A_PLAIN_PATH.search(path)
        if not is_plain or time.time_ns() - changed_ns < tick_ns:
            return None
        versions.append((found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return tuple(versions)


def is_built_in(con: compat.Connection, parts: tuple[str, ...], table: bool) -> bool:
    """DuckDB refuses to plan a change to its own functions. Nothing is changed where it does not refuse."""
    if table and parts[-1] in _READS_A_TABLE:
        return False
    macro = f"MACRO {'TABLE' * table} {quote(*parts)}"
    if compat.IS_2:
        return "System Catalog" in _refusal(con, f"COMMENT ON {macro} IS NULL")
    # 1.5 runs what it binds, and its window functions are in no catalog.
    refusal = _refusal(con, f"EXPLAIN DROP {macro}")
    return (
        "internal catalog entry" in refusal
        or f"Function with name {'.'.join(parts)} does not exist" in refusal
    )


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


def _as_columns(names: list[str], types: list[object]) -> tuple[Column, ...]:
    return tuple([Column(name, None, str(type_)) for name, type_ in zip(names, types, strict=True)])


def _setting(con: compat.Connection, name: str) -> str:
    return compat.evaluate(con, f"coalesce(system.main.current_setting('{name}'), '')")


def _refusal(con: compat.Connection, statement: str) -> str:
    """Why a statement does not bind. Never ask within the user's transaction."""
    try:
        compat.signature(con, statement)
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
