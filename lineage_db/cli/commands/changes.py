from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

import click

from lineage_db.cli.answering import print_answer
from lineage_db.cli.names import asked
from lineage_db.cli.opening import complete_name, database_argument, opened
from lineage_db.cli.output import Style, style_options
from lineage_db.text.files import render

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
@click.argument("name", required=False, shell_complete=complete_name)
@click.option(
    "--since",
    type=_moment,
    metavar="WHEN",
    default="1d",
    show_default=True,
    help="An ISO date or time, local unless it has an offset; or an age: 30m, 12h, 7d, 2w.",
)
@style_options
def command(database: str, history: str | None, name: str | None, since: datetime, style: Style) -> None:
    """List what came, went or has other logic, with the old and the new expression.

    With NAME, only the changes of that table, view, file or column, and of all that lies upstream of it.

    \b
    Examples:
      lineage-db changes shop.duckdb --since 7d
      lineage-db changes shop.duckdb daily_sales.revenue --since 2026-03-01T09:00
    """
    query = render("cli/sql/changes", only="" if name is None else render("cli/sql/changes_upstream"))
    parameters = [since.isoformat(), *([] if name is None else [asked(name)])]
    with opened(database, history) as con:
        print_answer(con, con.sql(query, params=parameters), style, if_empty="Nothing has changed.")
