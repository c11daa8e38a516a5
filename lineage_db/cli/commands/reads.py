from __future__ import annotations

import click

from lineage_db.cli.answering import print_answer
from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.output import Style, style_options


@click.command("reads")
@database_argument
@style_options
def command(database: str, history: str | None, style: Style) -> None:
    """List how often, and when last, SELECTs used each column.

    It needs reads, which connect(..., record_reads=True) records.

    \b
    Example:
      lineage-db reads shop.duckdb
    """
    with opened(database, history) as con:
        print_answer(con, con.lineage.reads(), style, if_empty="Nothing that was read exists now.")
