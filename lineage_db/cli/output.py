"""Prints an answer: as a table for people, or as JSON or CSV for programs."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal

import click
import duckdb

from lineage_db.cli.names import shortener
from lineage_db.cli.tables import Row, table, terminal_width
from lineage_db.text.isolation import isolate
from lineage_db.text.names import quote

Style = Literal["table", "json", "csv"]

#: A spreadsheet would take a cell that starts so for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def style_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command the parameter `style`."""

    @click.option("--json", "as_json", is_flag=True, help="Print a JSON array, with every field in full.")
    @click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with every field in full.")
    @wraps(command)
    def styled(as_json: bool, as_csv: bool, **arguments: Any) -> Any:
        if as_json and as_csv:
            raise click.UsageError("--json and --csv exclude each other")
        return command(style="json" if as_json else "csv" if as_csv else "table", **arguments)

    return styled


def print_relation(
    con: duckdb.DuckDBPyConnection, relation: duckdb.DuckDBPyRelation, style: Style, *, if_empty: str = ""
) -> int:
    """Returns the number of rows."""
    names = relation.columns
    fields = ", ".join(
        f"{quote(n)} := {_portable(n, str(t))}" for n, t in zip(names, relation.types, strict=True)
    )
    rows = [
        json.loads(text)
        for (text,) in relation.project(isolate(f"to_json(struct_pack({fields}))")).fetchall()
    ]
    print_rows(con, names, rows, style, if_empty=if_empty)
    return len(rows)


def print_rows(
    con: duckdb.DuckDBPyConnection,
    names: Sequence[str],
    rows: Sequence[Row],
    style: Style,
    *,
    if_empty: str = "",
) -> None:
    # Bytes, so that a program gets UTF-8 whatever the terminal's encoding is.
    if style == "json":
        click.echo(json.dumps(rows, indent=2, ensure_ascii=False).encode())
    elif style == "csv":
        click.echo(_csv(names, rows).encode(), nl=False)
    elif rows:
        click.echo("\n".join(table(names, rows, shortener(con), terminal_width())))
    else:
        click.echo(if_empty, err=True)


def _portable(name: str, type_: str) -> str:
    if type_ == "TIMESTAMP WITH TIME ZONE":
        return f"strftime(make_timestamp(epoch_us({quote(name)})), '%Y-%m-%dT%H:%M:%S.%fZ')"
    return quote(name)


def _csv(names: Sequence[str], rows: Sequence[Row]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, str):
            return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
        return "" if value is None else json.dumps(value, ensure_ascii=False)

    text = io.StringIO()
    csv.writer(text).writerows([names, *([cell(row[name]) for name in names] for row in rows)])
    return text.getvalue()
