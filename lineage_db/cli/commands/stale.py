from __future__ import annotations

import click

from lineage_db.cli.answering import print_answer
from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.output import Style, style_options


@click.command("stale")
@database_argument
@click.option("--exit-code", is_flag=True, help="Exit with 1 if anything is stale.")
@style_options
def command(database: str, history: str | None, exit_code: bool, style: Style) -> None:
    """List what is older than its sources, in rebuild order.

    \b
    Examples:
      lineage-db stale shop.duckdb
      lineage-db stale shop.duckdb --exit-code
    """
    with opened(database, history) as con:
        found = print_answer(con, con.lineage.stale(), style, if_empty="Nothing is stale.")
    if found and exit_code:
        raise SystemExit(1)
