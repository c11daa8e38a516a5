"""Which SQL dialect a piece of code speaks."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

#: Tried in turn where nothing names a dialect.
FALLBACKS = ("duckdb", "postgres", "snowflake", "bigquery", "spark", "tsql", "mysql")
#: sqlglot's dialects, by the words that give them away.
_HINTS = {
    "redshift": "redshift",
    "postgres": r"postgres|psycopg|asyncpg|pg8000|vertica|greenplum|(?<![a-z])(?:pg|psql)(?![a-z])",
    "snowflake": "snowflake|snowsql",
    "bigquery": r"bigquery|gbq|(?<![a-z])bq(?![a-z])",
    "duckdb": "duckdb|motherduck|lineage_db",
    "mysql": "mysql|mariadb",
    "tsql": "mssql|sqlserver|synapse|pyodbc|sqlcmd",
    "oracle": "oracle",
    "sqlite": "sqlite",
    "databricks": "databricks",
    "spark": "spark",
    "hive": r"(?<![a-z])hive|impala|beeline",
    "athena": "athena",
    "trino": "trino",
    "presto": "presto",
    "clickhouse": "clickhouse",
    "exasol": "exasol",
    "teradata": "teradata",
}
_ANY_HINT = re.compile("|".join(f"(?P<{dialect}>{words})" for dialect, words in _HINTS.items()))
#: What only one dialect, or its client, writes.
_MARKS = {
    "tsql": r"^[ \t]*GO[ \t]*$|\[\w+\]\.|\b(?:(?:from|into|table|join) +[\[#][^\W\d]|dbo\.|nolock\b"
    r"|declare +@|set +nocount\b|object_id *\(|print +N?'|begin +(?:try|tran)\b"
    r"|exec(?:ute)? +sp_|create +or +alter +proc)",
    "postgres": r"^\\\w|\bplpgsql\b",
    "oracle": r";\s*^/[ \t]*$|\b(?:varchar2|dbms_output)\b",
    "mysql": r"^delimiter\s|\b(?:engine *= *(?:innodb|myisam)|auto_increment|on +duplicate +key)\b",
    "teradata": r"^\.logon\b|\b(?:(?:multiset|volatile) +table|primary +index)\b",
    "clickhouse": r"\bengine *= *\w*mergetree\b",
}
_ANY_MARK = re.compile(
    "|".join(f"(?P<{dialect}>{mark})" for dialect, mark in _MARKS.items()), re.IGNORECASE | re.MULTILINE
)
_WORD_UNIT = r"(?:year|quarter|month|week|day|hour|minute|second|isoweek)"
_UNIT = rf"(?:{_WORD_UNIT}|yy|yyyy|mm|dd|hh|mi|ss|wk|[dm])s?"
_UNIT_LAST = rf"\b(?:date|time)\w*_(?:diff|trunc)\s*\((?!\s*(?:'|{_WORD_UNIT}\s*,)).*?,\s*{_WORD_UNIT}\s*\)"
#: Syntax that DuckDB would parse too, but as something else: `day` as a column, or `@a` as `abs(a)`.
_LIKELY = (
    (re.compile(r"`"), ("bigquery", "spark", "mysql")),
    (re.compile(r"\bconvert\s*\(\s*(?:n?varchar|int|date\w*|decimal|char)\b", re.IGNORECASE), ("tsql",)),
    (re.compile(r"\b(?:float64|safe_cast|safe_divide)\b", re.IGNORECASE), ("bigquery",)),
    (re.compile(_UNIT_LAST, re.I | re.S), ("bigquery",)),
    (re.compile(rf"\b(?:date|time)\w*\s*\(\s*{_UNIT}\s*,", re.IGNORECASE), ("snowflake", "tsql", "mysql")),
    (re.compile(r"(?<![\w'])@\w"), ("tsql", "mysql", "bigquery", "snowflake")),
)
#: Tried after a dialect that was given: engines that are reached through its drivers, or that run its DDL.
_RELATIVES = {
    "athena": ("hive",),
    "postgres": ("redshift",),
    "redshift": ("postgres",),
    "spark": ("databricks",),
}
_STARTS_LIKE_SQL = re.compile(
    r"(?:\s++|--[^\n]*+|#[ !\w][^\n]*+|/\*.*?\*/|\()*+"
    r"(?:select|insert|update|delete|merge|create|with|copy|unload|alter|drop|truncate|from|replace|begin|call"
    r"|use|set|load|export|declare|exec|execute|rename +table|bulk +insert|attach"
    r"|if +(?:not +)?(?:exists|object_id)|do(?= +\$)|\\copy)\b[\s(;]",
    re.DOTALL | re.IGNORECASE,
)


def hinted(texts: Iterable[object]) -> str | None:
    """The dialect named by the first of some class names, connection ids or URLs that names just one."""
    return next(filter(None, (_named_in(each[:200]) for each in texts if isinstance(each, str))), None)


@lru_cache(maxsize=1024)
def _named_in(text: str) -> str | None:
    named = {match.lastgroup for match in _ANY_HINT.finditer(text.lower())}
    return named.pop() if len(named) == 1 else None


def recognised(script: str) -> str | None:
    """The dialect that a script's own text gives away."""
    found = _ANY_MARK.search(script)
    return found and found.lastgroup


def candidates(sql: str, dialect: str | None, is_given: bool) -> tuple[str, ...]:
    """The dialects to parse a statement in, one after the other."""
    if dialect and is_given:
        return (dialect, *_RELATIVES.get(dialect, ()))
    likely = next((first for pattern, first in _LIKELY if pattern.search(sql)), ())
    return tuple(dict.fromkeys(filter(None, (dialect, *likely, *FALLBACKS))))


def quote_alike(one: str, other: str | None, sql: str) -> bool:
    """Whether two dialects see the same strings, names and comments in a statement."""
    return one == other or re.search(r'["\[\\#]|//|\w-\w', sql) is None


def looks_like_sql(text: str) -> bool:
    return _STARTS_LIKE_SQL.match(text) is not None
