from __future__ import annotations

import math
from collections import Counter

import click
import duckdb

from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.output import Style, print_rows, style_options
from lineage_db.graph.coverage import Coverage, CoveredObject, read_coverage
from lineage_db.remedies import remedy

_FIELDS = CoveredObject._fields[1:]
_OBJECTS_LISTED = 20


def _percent(text: str) -> float:
    try:
        if 0 <= (value := float(str(text).strip().removesuffix("%"))) <= 100:
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number from 0 to 100")


@click.command("coverage")
@database_argument
@click.option(
    "--min",
    "minimum",
    type=_percent,
    metavar="PERCENT",
    help="Exit with 1 if a smaller share of the columns is traced.",
)
@style_options
def command(database: str, history: str | None, minimum: float | None, style: Style) -> None:
    """Show how much of the database has known sources.

    It lists the objects that are not traced in full, and what to do about them. --json and --csv list
    every object.

    \b
    Examples:
      lineage-db coverage shop.duckdb
      lineage-db coverage shop.duckdb --min 95
    """
    with opened(database, history) as con:
        coverage = read_coverage(con)
        if style == "table":
            _print_summary(con, coverage)
        else:
            _print_objects(con, coverage.objects, style)
    if minimum is not None and coverage.percent < minimum:
        raise click.ClickException(f"coverage is {_shown(coverage.percent)}, which is less than {minimum:g}%")


def _print_summary(con: duckdb.DuckDBPyConnection, coverage: Coverage) -> None:
    objects, unknown = coverage.objects, coverage.unknown
    traced, total = sum(each.traced_columns for each in objects), sum(each.column_count for each in objects)
    click.echo(f"Coverage is {_shown(coverage.percent)}: {traced:,} of {total:,} columns have known sources.")
    counts = Counter(each.status for each in objects)
    statuses = ("TRACED", "SOURCE", "PARTIAL", "UNKNOWN")
    click.echo("Objects: " + ", ".join(f"{counts[status]:,} {status.lower()}" for status in statuses) + ".")
    if unknown:
        click.echo()
        _print_objects(con, unknown[:_OBJECTS_LISTED], "table")
    if len(unknown) > _OBJECTS_LISTED:
        click.echo(f"and {len(unknown) - _OBJECTS_LISTED:,} more: --csv or --json lists them all")
    for noun, codes in (
        ("object", Counter(code for each in unknown for code in each.gaps)),
        ("statement", coverage.loose_gaps),
    ):
        for code, count in codes.most_common():
            click.echo(f"\n{click.style(code, bold=True)} ({count:,} {noun}{'s' * (count > 1)})")
            click.echo(click.wrap_text(remedy(code), 100, initial_indent="  ", subsequent_indent="  "))


def _print_objects(con: duckdb.DuckDBPyConnection, objects: list[CoveredObject], style: Style) -> None:
    print_rows(con, _FIELDS, [{name: getattr(each, name) for name in _FIELDS} for each in objects], style)


def _shown(percent: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(percent * 10) / 10:g}%"
