"""Names on the command line: how they are read, completed, suggested and shown."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable

import duckdb

from lineage_db.text.files import read_sql
from lineage_db.text.isolation import isolate
from lineage_db.text.names import display
from lineage_db.text.names import printable as printable

_UNKNOWN_NAME = re.compile(r'no [a-z, ]+ is named "(.*)"', re.DOTALL)
_UNKNOWN_TAG = re.compile(r'nothing has the tag "(.*)"', re.DOTALL)


def asked(name: str) -> str:
    """A file may be named by a relative path."""
    return os.path.abspath(name) if os.path.isfile(name) else name


def shortener(con: duckdb.DuckDBPyConnection) -> Callable[[str], str]:
    """Leaves the current catalog, schema and folder out of the names in a text."""
    (here,) = con.execute(isolate("SELECT current_database(), current_schema()")).fetchall()
    prefixes = (f"{display(here)}.", f"{display(here[:1])}.", os.path.join(os.getcwd(), ""))
    pattern = re.compile(
        rf"(?:^|(?<=: )|(?<=read )|(?<=reads ))(?:{'|'.join(map(re.escape, prefixes))})(?=.)"
    )
    return lambda text: pattern.sub("", text)


def suggestion(con: duckdb.DuckDBPyConnection, message: str) -> str:
    """What to add to an error, if it is about a name or a tag that is nearly right."""
    if match := _UNKNOWN_TAG.search(message):
        tags = con.execute("SELECT DISTINCT tag FROM lineage_tags()").fetchall()
        return did_you_mean(match[1], [tag for (tag,) in tags])
    if match := _UNKNOWN_NAME.search(message):
        typed = shortener(con)(match[1])
        return did_you_mean(typed, known_names(con, typed))
    return ""


def did_you_mean(typed: str, known: list[str]) -> str:
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(typed.lower(), spellings, n=3, cutoff=0.7)
    return f". Did you mean {' or '.join(printable(spellings[name]) for name in close)}?" if close else ""


def known_names(con: duckdb.DuckDBPyConnection, typed: str) -> list[str]:
    """Every object; and the columns of those that are most like what was typed before the last dot."""
    short = shortener(con)
    rows = con.execute(read_sql("cli/sql/names"), [typed.rpartition(".")[0]]).fetchall()
    return sorted({short(name) + (f".{display([column])}" if column else "") for name, column in rows})
