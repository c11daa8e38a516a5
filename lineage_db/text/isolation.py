"""Rewrites SQL of ours so that it means the same whatever the user's session holds.

Our SQL runs in the user's database, where a macro can take the name of a built-in function, and settings
decide how text compares and how rows sort. `isolate` spells those choices out. It tells a function from a
keyword as our SQL is written: a function is in lower case, with its bracket right behind it.

The other half is in `history/schema.py`, which gives our stored text the collation that compares exactly.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from lineage_db.text.tokens import Token, tokenize

#: The collation that compares bytes. It overrides `default_collation`.
EXACT = "COLLATE C"

_TEXT = r"""'[^']*+'|"[^"]*+"|--[^\n]*+"""
# Not a call: an alias or a table with its columns, and the head of a CTE.
_CALL = re.compile(
    rf"{_TEXT}|\b(?=[a-z0-9_]++\()(?<!\.)(?<!AS )(?<!\) )(?<!INTO )(?<!TABLE )"
    r"(?P<name>[a-z_][a-z0-9_]*+)\((?![\w, ]++\) AS [(M])\)?"
)
_SORT = re.compile(rf"{_TEXT}|(?P<clause>ORDER BY )|(?P<call>list_sort\()")
#: These look like functions, but are part of the grammar.
_GRAMMAR = frozenset(("cast", "try_cast", "coalesce", "columns", "extract", "grouping"))
_ENDS_A_SORT = frozenset((";", "LIMIT", "OFFSET", "ROWS", "RANGE", "GROUPS"))
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
#: For each function that lists the catalog, its columns that hold the user's names.
_CATALOG_NAMES = {
    "duckdb_databases": ("database_name", "path"),
    "duckdb_schemas": ("database_name", "schema_name"),
    "duckdb_tables": ("database_name", "schema_name", "table_name"),
    "duckdb_views": ("database_name", "schema_name", "view_name"),
    "duckdb_columns": ("database_name", "schema_name", "table_name", "column_name"),
    "duckdb_functions": ("database_name", "schema_name", "function_name"),
}


def isolate(sql: str) -> str:
    """The same SQL, with functions taken from DuckDB's own catalog, catalog names that compare exactly, and
    a direction and a place for NULLs in every sort.

    >>> isolate("SELECT lower(a) FROM t ORDER BY b DESC")
    'SELECT system.main.lower(a) FROM t ORDER BY b DESC NULLS LAST'
    """
    sql = _without_comprehensions(sql)
    for position, text in sorted(_sort_options(sql), reverse=True):
        sql = sql[:position] + text + sql[position:]
    return _CALL.sub(_built_in, sql)


def _built_in(call: re.Match[str]) -> str:
    name = call["name"]
    if name is None or name in _GRAMMAR or "lineage" in name:  # our own macros are in the user's catalog
        return call[0]
    if name in _CATALOG_NAMES:
        exact = ", ".join(f"{column} {EXACT} AS {column}" for column in _CATALOG_NAMES[name])
        return f"(SELECT * REPLACE ({exact}) FROM system.main.{call[0]})"
    return f"system.main.{call[0]}"


def _without_comprehensions(sql: str) -> str:
    """DuckDB turns `[a FOR x IN list IF test]` into calls that it looks up among the user's macros."""
    if " FOR " not in sql:
        return sql
    # For each open bracket: that bracket, and the keywords of a comprehension directly within it.
    opened: list[dict[str, Token]] = [{}]
    for token in tokenize(sql):
        if _DEPTH.get(token.text) == 1:
            opened.append({"open": token})
        elif _DEPTH.get(token.text) == -1:
            parts = opened.pop()
            if token.text == "]" and "IN" in parts:
                return _without_comprehensions(
                    sql[: parts["open"].start] + _as_calls(sql, parts, token) + sql[token.end :]
                )
        elif token.text == "FOR" or (token.text in ("IN", "IF") and "FOR" in opened[-1]):
            opened[-1].setdefault(token.text, token)
    return sql


def _as_calls(sql: str, parts: dict[str, Token], close: Token) -> str:
    head = f"lambda {sql[parts['FOR'].end : parts['IN'].start].strip()}: "
    items = sql[parts["IN"].end : parts.get("IF", close).start].strip()
    if "IF" in parts:
        items = f"list_filter({items}, {head}{sql[parts['IF'].end : close.start].strip()})"
    return f"list_transform({items}, {head}{sql[parts['open'].end : parts['FOR'].start].strip()})"


def _sort_options(sql: str) -> Iterator[tuple[int, str]]:
    """Where a sort leaves something to `default_order` or `default_null_order`, and what to insert there."""
    for sort in _SORT.finditer(sql) if "ORDER BY " in sql or "list_sort(" in sql else ():
        if sort["call"]:
            first, *others = _items(sql, sort.end())
            if not others:
                yield first[-1].end, ", 'ASC', 'NULLS LAST'"
        elif sort["clause"]:
            for key in _items(sql, sort.end()):
                places_nulls = len(key) > 2 and key[-2].text == "NULLS"
                last = key[-3] if places_nulls else key[-1]
                # A template's field at the end of a key is its direction.
                direction = "" if last.text in ("ASC", "DESC", "}") else " ASC"
                yield last.end, direction if places_nulls else f"{direction} NULLS LAST"


def _items(sql: str, start: int) -> Iterator[list[Token]]:
    """The tokens of each item of the comma-separated list that begins at `start`."""
    item: list[Token] = []
    depth = 0
    for token in tokenize(sql, start):
        depth += _DEPTH.get(token.text, 0)
        if depth < 0 or (depth == 0 and token.text in _ENDS_A_SORT):
            break
        if depth == 0 and token.text == ",":
            yield item
            item = []
        elif not token.text.isspace():
            item.append(token)
    yield item
