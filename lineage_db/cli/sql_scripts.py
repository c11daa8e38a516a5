"""Reads SQL scripts as people save them, and runs them statement by statement."""

from __future__ import annotations

import codecs
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import duckdb

from lineage_db.answers.messages import without_secrets
from lineage_db.engine import compat
from lineage_db.errors import LineageError
from lineage_db.text.redact import scrub
from lineage_db.text.scripts import split_script
from lineage_db.text.tokens import tokenize

# UTF-32's marks begin like UTF-16's, so they come first.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_QUIET_SECONDS = 2.0
_SHOWN_LINES = 12


class ScriptStatement(NamedTuple):
    path: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def read_statements(path: str) -> list[ScriptStatement]:
    return list(_statements(path, _decode(path, Path(path).read_bytes())))


def run_statements(con: duckdb.DuckDBPyConnection, statements: Sequence[ScriptStatement]) -> None:
    """Stops at the first error. A run that lasts reports its progress on standard error."""
    reported = time.monotonic()
    for number, statement in enumerate(statements, 1):
        if time.monotonic() - reported > _QUIET_SECONDS:
            reported = time.monotonic()
            click.echo(f"[{number}/{len(statements)}] {statement}", file=sys.stderr)
        try:
            con.execute(statement.text)
            while con.description and con.fetchmany(10_000):
                pass  # a SELECT streams: its errors, and its writes, come with its rows
        except duckdb.Error as error:
            raise LineageError(
                f"{statement}: {without_secrets(error)}\n\n{_excerpt(statement.text)}"
            ) from error
    begun = [each for each in statements if each.text.upper().startswith(("BEGIN", "START"))]
    if begun and compat.in_transaction(con):
        raise LineageError(f"{begun[-1]}: this transaction is never committed, so its work is rolled back")


def _decode(path: str, data: bytes) -> str:
    encoding = next((name for marks, name in _MARKS if data.startswith(marks)), "utf-8-sig")
    if encoding == "utf-8-sig" and b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LineageError(f"{path}:{line}: the file is neither UTF-8 nor UTF-16; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _statements(path: str, script: str) -> Iterator[ScriptStatement]:
    line, position = 1, 0
    for piece in split_script(script):
        first = next(tokenize(piece.text), None)
        if first is not None and first.text != ";":
            line += script.count("\n", position, piece.start + first.start)
            position = piece.start + first.start
            yield ScriptStatement(path, line, piece.text[first.start :])


def _excerpt(text: str) -> str:
    lines = scrub(text).rstrip().splitlines()
    shown = [f"    {line[:200]}" for line in lines[:_SHOWN_LINES]]
    return "\n".join(shown + ["    ..."] * (len(lines) > _SHOWN_LINES))
