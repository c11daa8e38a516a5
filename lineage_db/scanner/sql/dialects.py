"""Which SQL dialect a piece of code speaks."""

from __future__ import annotations

import re
from collections.abc import Iterable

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


def hinted(texts: Iterable[object]) -> str | None:
    """The dialect named by the first of some class names, connection ids or URLs that names just one."""
    for text in (each[:200].lower() for each in texts if isinstance(each, str)):
        named = {match.lastgroup for match in _ANY_HINT.finditer(text)}
        if len(named) == 1:
            return named.pop()
    return None


def candidates(sql: str, dialect: str | None) -> tuple[str, ...]:
    if dialect:
        return (dialect,)
    if "`" in sql:
        return ("bigquery", "spark", "mysql", *FALLBACKS[:3])
    return ("tsql", *FALLBACKS) if re.search(r"\[\w+\]\.|(?:from|into) \[", sql, re.IGNORECASE) else FALLBACKS
