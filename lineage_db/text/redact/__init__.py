"""The one redactor: takes secrets, or all literals, out of whatever is stored, logged or sent.

It runs on every recorded statement. So each function first looks for a few substrings, and the modules that
hold the rules are imported only when one is there. `docs/privacy.md` says what counts as a secret.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

from lineage_db.text.redact.hints import HIDDEN, may_hold_secret

__all__ = [
    "HIDDEN",
    "blank_literals",
    "may_hold_secret",
    "scrub",
    "scrub_error",
    "scrub_json",
    "scrub_name",
    "scrub_text",
    "secrets_in",
    "takes_secret",
    "without_credentials",
]

_REMEMBERED_LENGTH = 8000


def scrub(sql: str, known: Collection[str] = (), *, name: str | None = None) -> str:
    """SQL, or a piece of it, without its secrets.

    An expression has lost what surrounded it: `known` is `secrets_in` its statement, and `name` the
    column that it fills.
    """
    if not (known or may_hold_secret(sql) or (name and may_hold_secret(name))):
        return sql
    if len(sql) <= _REMEMBERED_LENGTH:
        return _scrub_remembered(sql, frozenset(known), name)
    return _scrub_remembered.__wrapped__(sql, frozenset(known), name)


@lru_cache(maxsize=256)
def _scrub_remembered(sql: str, known: frozenset[str], name: str | None) -> str:
    """A statement that runs in a loop is read once."""
    from lineage_db.text.redact.sql import scrub_sql

    return scrub_sql(sql, known, name)


def secrets_in(sql: str | None, *, name: str | None = None) -> frozenset[str]:
    """The literals that are secrets because of where they stand. `name` is as for `scrub`."""
    if not sql or not (may_hold_secret(sql) or (name and may_hold_secret(name))):
        return frozenset()
    from lineage_db.text.redact.sql import secret_values

    return secret_values(sql, name)


@lru_cache(maxsize=256)
def takes_secret(parameter: str, body: str) -> bool:
    """Whether a macro's parameter is named like a secret, or its body uses it as one."""
    from lineage_db.text.redact.names import is_secret_name
    from lineage_db.text.redact.sql import is_used_as_secret

    return is_secret_name(parameter) or is_used_as_secret(parameter, body)


def scrub_text(text: str, known: Collection[str] = ()) -> str:
    """Any text without its secrets: a message, a header, a connection string, source code."""
    if not (known or may_hold_secret(text)):
        return text
    from lineage_db.text.redact.sql import scrub_any

    return scrub_any(text, known)


def scrub_name(name: str) -> str:
    """The name of a job, dataset or namespace without logins and `password=...`. Other names stay apart."""
    if not may_hold_secret(name):
        return name
    from lineage_db.text.redact.plain import scrub_plain

    return scrub_plain(name, strict=True)


def scrub_error(error: BaseException, known: Collection[str] = ()) -> str:
    """An error's message without its secrets, and without the excerpt of SQL that DuckDB appends."""
    return scrub_text(str(error).partition("\nLINE ")[0].strip(), known)


def scrub_json(value: Any, on_sql: Callable[[str], str | None] = scrub) -> Any:
    """A copy of a JSON value without its secrets. `on_sql` gives what to keep of the members that hold SQL.

    Raises RecursionError for a value that is nested more than `values.MAX_DEPTH` deep.
    """
    from lineage_db.text.redact.values import Scrubber

    return Scrubber(on_sql).scrub(value)


def without_credentials(address: str) -> str:
    """A URL without its login, query and fragment. Anything else is returned as it is."""
    if "://" not in address or not any(map(address.__contains__, "@?#")):
        return address
    from lineage_db.text.redact.urls import bare_url

    return bare_url(address)


def blank_literals(sql: str) -> str:
    """SQL with "?" for each string and number, and without comments."""
    from lineage_db.text.redact.literals import blank

    return blank(sql)
