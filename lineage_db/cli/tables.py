"""Rows as a table for people. On a terminal they are grouped by object, and fitted to its width."""

from __future__ import annotations

import os
import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import click

from lineage_db.text.names import printable

Row = dict[str, Any]

_LEFT_OUT = ("object_id", "process")
#: Left out while every row has this value.
_USUAL = {"status": "ACTIVE", "gaps": []}
_SEPARATORS = {"path": " > ", "expressions": "; ", "readers": "; "}
_SHORT_HEADINGS = {
    "distance": "hops",
    "object_domain": "kind",
    "object_name": "object",
    "column_name": "column",
}
#: What the rows of one group may differ in.
_MERGED = ("column_name", "distance", "path", "gaps", *_LEFT_OUT)
_QUERY = r"(?:(?:select|with|from|values|table|pivot|unpivot|summarize|call)\s|/\*|--|\()"
_JOB_AND_QUERY = re.compile(rf"(?!{_QUERY})(.+?): (?={_QUERY})", re.IGNORECASE | re.DOTALL)
_NARROWEST, _TALLEST = 10, 6


def terminal_width() -> int | None:
    """None when the output goes to a file or a program, unless COLUMNS is set."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() or os.environ.get("COLUMNS") else None


def table(
    names: Sequence[str], rows: Sequence[Row], short: Callable[[str], str], width: int | None
) -> Iterator[str]:
    """The lines. With no `width`, each row is one line, and nothing is cut."""
    rows = [_with_jobs(row) for row in rows]
    if width and {"object_name", "column_name"} <= set(names):
        rows = _grouped(rows)
        names = list(rows[0])
    columns = {
        _SHORT_HEADINGS.get(name, name) if width else name: cells
        for name in names
        if name not in _LEFT_OUT and any(name not in _USUAL or row[name] != _USUAL[name] for row in rows)
        if any(cells := [_cell(name, row[name], short) for row in rows])
    }
    widths = [max(map(_width, (name, *cells))) for name, cells in columns.items()]
    fitted = _fitted(widths, width) if width else widths
    if fitted:
        yield from (click.style(line, bold=True) for line in _lines(list(columns), fitted))
    for row, texts in zip(rows, zip(*columns.values(), strict=True), strict=True):
        lines = _row(list(columns), texts, fitted) if fitted else _record(list(columns), texts, width or 0)
        yield from (click.style(line, fg="yellow") if row.get("gaps") else line for line in lines)


def _with_jobs(row: Row) -> Row:
    """A reader that has a job is called by that, and not by its SQL."""

    def job(reader: str) -> str:
        return match[1] if (match := _JOB_AND_QUERY.match(reader)) else reader

    if row.get("object_domain") == "QUERY":
        name = row["object_name"]
        lists = {key: [text.replace(name, job(name)) for text in row[key]] for key in ("path", "gaps")}
        return {**row, **lists, "object_name": job(name)}
    return {**row, "readers": list(dict.fromkeys(map(job, row["readers"])))} if row.get("readers") else row


def _grouped(rows: Sequence[Row]) -> list[Row]:
    """An object's rows together, and as one row where they say the same of several columns."""
    objects: dict[tuple[object, ...], dict[str, list[Row]]] = {}
    for row in rows:
        said = repr([value for name, value in row.items() if name not in _MERGED])
        objects.setdefault((row.get("tag"), row["object_name"]), {}).setdefault(said, []).append(row)
    names, merged = {name for _, name in objects}, []
    for groups in objects.values():
        for number, group in enumerate(groups.values()):
            row = _merged(group, names)
            if number:
                row.update((key, None) for key in ("object_domain", "object_name") if key in row)
            merged.append(row)
    return merged


def _merged(group: list[Row], objects: set[object]) -> Row:
    first = group[0]
    row = {
        **first,
        "column_name": list(dict.fromkeys(each["column_name"] for each in group if each["column_name"])),
    }
    if "gaps" in row:
        # What the row's own name says is not said again.
        gaps = (gap.removesuffix(f": {first['object_name']}") for each in group for gap in each["gaps"])
        row["gaps"] = list(dict.fromkeys(gaps))
    if "effect" in row or "masked" in row:
        # Paths share their beginnings, which the rows above have shown, so only the last hop is given.
        with_columns = [each for each in group if each["column_name"]] or group
        hops = list(dict.fromkeys(hop for each in with_columns for hop in each["path"][-2:-1]))
        if len(hops) > 1:
            owners = ((hop.rpartition(".")[0], hop) for hop in hops)
            hops = list(dict.fromkeys(owner if owner in objects else hop for owner, hop in owners))
        row = {
            ("via" if name == "path" else name): hops if name == "path" else value
            for name, value in row.items()
        }
    return row


def _cell(name: str, value: Any, short: Callable[[str], str]) -> str:
    if isinstance(value, list):
        return _SEPARATORS.get(name, ", ").join(_cell(name, item, short) for item in value)
    if isinstance(value, dict):
        return "; ".join(f"{printable(key)} > {_cell(name, items, short)}" for key, items in value.items())
    if name == "masked":
        return {True: "yes", False: "no", None: "unknown"}[value]
    if value and name.endswith(("_at", "_since")):
        return f"{value[:19]}Z"
    return "" if value is None else printable(short(" ".join(str(value).split("\n"))))


def _fitted(widths: list[int], width: int) -> list[int] | None:
    """The widths, with the widest cut to one limit until all fit. None if they cannot."""
    room = width - 2 * (len(widths) - 1)
    limits = range(max(min(max(widths), room), _NARROWEST), _NARROWEST - 1, -1)
    limit = next((limit for limit in limits if sum(min(each, limit) for each in widths) <= room), None)
    return [min(each, limit) for each in widths] if limit else None


def _row(names: list[str], cells: Sequence[str], widths: list[int]) -> Iterator[str]:
    """An object's name that is too long for its column gets a line of its own, so that it can be copied."""
    at = names.index("object") if "object" in names else 0
    room = sum(widths[at:]) + 2 * (len(widths) - at - 1)
    if "object" in names and widths[at] < _width(cells[at]) <= room:
        yield from _lines(cells[: at + 1], [*widths[:at], room])
        cells = [""] * (at + 1) + list(cells[at + 1 :])
    yield from _lines(cells, widths)


def _lines(cells: Sequence[str], widths: Sequence[int]) -> Iterator[str]:
    for texts in zip_longest(*map(_wrapped, cells, widths), fillvalue=""):
        padded = (text + " " * (width - _width(text)) for text, width in zip(texts, widths, strict=True))
        yield "  ".join(padded).rstrip()


def _record(names: Sequence[str], cells: Sequence[str], width: int) -> Iterator[str]:
    """A row with a line for each field, for a terminal that is too narrow for a table."""
    for name, cell in zip(names, cells, strict=True):
        yield from _wrapped(f"{name}: {cell}", width) if cell else ()
    yield ""


def _wrapped(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    characters = max(width // 2 if _width(text) > len(text) else width, 4)
    return textwrap.wrap(text, characters, max_lines=_TALLEST, placeholder=" ...", break_on_hyphens=False)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else not unicodedata.combining(char) for char in text
    )
