from __future__ import annotations

import click

from lineage_db.cli.answering import print_answer
from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.output import Style, style_options


@click.command("tags")
@database_argument
@click.argument("tag", required=False)
@style_options
def command(database: str, history: str | None, tag: str | None, style: Style) -> None:
    """List where tagged values went, and if they are masked.

    \b
    Examples:
      lineage-db tags shop.duckdb
      lineage-db tags shop.duckdb pii --csv
    """
    with opened(database, history) as con:
        print_answer(con, con.lineage.tags(tag), style, if_empty="Nothing is tagged.", claims_all=True)
