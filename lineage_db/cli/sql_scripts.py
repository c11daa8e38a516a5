"""Reads SQL scripts as people save them, and runs them statement by statement."""

from __future__ import annotations

import re
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import duckdb

from lineage_db.engine import compat
from lineage_db.errors import LineageError
from lineage_db.text.decoding import decode
from lineage_db.text.names import printable
from lineage_db.text.redact import scrub, scrub_error, secrets_in
from lineage_db.text.scripts import split_script
from lineage_db.text.tokens import tokenize

#: A line for the DuckDB CLI itself, if it stands between statements: a dot command, or a comment.
_CLI_LINE = re.compile(r"^[ \t]*[.#].*", re.MULTILINE)
#: The dot commands that only show something, or change how things are shown.
_DISPLAY_COMMANDS = """
    binary changes columns comment commentcode constant constantcode cont cont_sel contcode cont_selcode
    databases decimal_sep display_colors echo error errorcode explain fullschema headers help highlight
    highlight_colors highlight_errors highlight_mode highlight_results indexes indices keyword keywordcode
    large_number_rendering last maxrows maxwidth mode multiline nullvalue pager print progress_bar prompt
    render_completion render_errors rows schema separator show singleline startup_text tables thousand_sep
    timer version width
""".split()  # noqa: SIM905
#: Others that change nothing here: results are never shown, and the first error always ends a run.
_NO_EFFECT = re.compile(
    r"(?:output|once)(?: (?:stdout|/dev/null|nul))?|bail (?:on|yes|true|1)", re.IGNORECASE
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
    """The SQL of a script, with that of the scripts which it names in `.read` commands."""
    return list(_read(path, ()))


def run_statements(con: duckdb.DuckDBPyConnection, statements: Sequence[ScriptStatement]) -> None:
    """Stops at the first error. A run that lasts reports its progress on standard error."""
    reported = time.monotonic()
    for number, statement in enumerate(statements, 1):
        if time.monotonic() - reported > _QUIET_SECONDS:
            reported = time.monotonic()
            click.echo(printable(f"[{number}/{len(statements)}] {statement}"), file=sys.stderr)
        try:
            con.execute(statement.text)
            while con.description and con.fetchmany(10_000):
                pass  # a SELECT streams: its errors, and its writes, come with its rows
        except duckdb.Error as error:
            raise LineageError(
                f"{statement}: {scrub_error(error, secrets_in(statement.text))}\n\n{_excerpt(statement.text)}"
            ) from error
    begun = [each for each in statements if each.text.upper().startswith(("BEGIN", "START"))]
    if begun and compat.in_transaction(con):
        raise LineageError(f"{begun[-1]}: this transaction is never committed, so its work is rolled back")


def _read(path: str, readers: tuple[Path, ...]) -> Iterator[ScriptStatement]:
    """`readers` are the scripts whose `.read` commands led here."""
    entries = list(_entries(path, _text(path)))
    for entry in entries:
        if not entry.text.startswith("."):
            yield entry
            continue
        words = entry.text[1:].rstrip("; \t").split()
        name = words[0] if words else ""
        if name == "read":
            reading = (*readers, Path(path).resolve())
            yield from _read(_script_named(entry, reading), reading)
        elif name in ("exit", "quit") and words[1:] in ([], ["0"]) and entry is entries[-1] and not readers:
            pass  # the script ends here anyway
        elif not (_only_displays(name) or _NO_EFFECT.fullmatch(" ".join(words))):
            raise LineageError(
                f"{entry}: the DuckDB CLI's .{name} is not supported. Only .read is followed,"
                " and commands that affect nothing but the display are passed over"
            )


def _only_displays(name: str) -> bool:
    """The CLI also takes the first letters of a command, such as `.head`."""
    return len(name) > 2 and any(command.startswith(name) for command in _DISPLAY_COMMANDS)


def _script_named(command: ScriptStatement, reading: tuple[Path, ...]) -> str:
    """The file of a `.read`. As in the CLI, a relative path starts at the working folder."""
    try:
        _, word = shlex.split(command.text, posix=False)
    except ValueError:
        raise LineageError(f"{command}: .read takes one file; put a name with spaces in quotes") from None
    path = Path(word.strip("'\"")).expanduser()
    if not path.is_file():
        raise LineageError(f"{command}: there is no file {path} in {Path.cwd()}")
    if path.resolve() in reading:
        raise LineageError(f"{command}: {path} is being read already, so this .read would never end")
    return str(path)


def _text(path: str) -> str:
    data = Path(path).read_bytes()
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LineageError(f"{path}:{line}: the file is neither UTF-8 nor UTF-16; save it as UTF-8") from None


def _entries(path: str, script: str) -> Iterator[ScriptStatement]:
    """A script's statements and dot commands, in order."""
    line, counted = 1, 0
    for start, text in _split(script):
        first = next(tokenize(text), None)
        if first is not None and first.text not in (";", "#"):
            line += script.count("\n", counted, start + first.start)
            counted = start + first.start
            yield ScriptStatement(path, line, text[first.start :])


def _split(script: str) -> Iterator[tuple[int, str]]:
    position = 0
    for candidate in _CLI_LINE.finditer(script):
        # The line is the CLI's if a word in its place would begin a statement.
        pieces = split_script(script[position : candidate.start()] + "x")
        word = candidate.start() - position
        first = next(tokenize(pieces[-1].text), None) if pieces else None
        yield from ((position + piece.start, piece.text) for piece in pieces[:-1])
        if first is not None and pieces[-1].start + first.start == word:
            yield candidate.start(), candidate[0]
            position = candidate.end()
        elif pieces:
            position += pieces[-1].start
    yield from ((position + piece.start, piece.text) for piece in split_script(script[position:]))


def _excerpt(text: str) -> str:
    lines = scrub(text).rstrip().splitlines()
    shown = [f"    {line[:200].expandtabs(4)}" for line in lines[:_SHOWN_LINES]]
    return "\n".join(shown + ["    ..."] * (len(lines) > _SHOWN_LINES))
