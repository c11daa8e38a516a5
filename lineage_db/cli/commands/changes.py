from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

import click

from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.output import Style, print_relation, style_options

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _moment(text: str) -> datetime:
    try:
        if age := re.fullmatch(r"(\d+)\s*([smhdw])", text.strip()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        return datetime.fromisoformat(text.strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is neither an ISO date or time, nor an age such as 7d") from None


@click.command("changes")
@database_argument
@click.option(
    "--since",
    type=_moment,
    metavar="WHEN",
    default="1d",
    show_default=True,
    help="An ISO date or time, local unless it has an offset; or an age: 30m, 12h, 7d, 2w.",
)
@style_options
def command(database: str, history: str | None, since: datetime, style: Style) -> None:
    """List the objects, columns and edges that came or went.

    \b
    Examples:
      lineage-db changes shop.duckdb --since 7d
      lineage-db changes shop.duckdb --since 2026-03-01T09:00
    """
    with opened(database, history) as con:
        print_relation(con, con.lineage.changes(since), style, if_empty="Nothing has changed.")
