from __future__ import annotations

import click

from lineage_db.cli.answering import print_answer
from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.output import Style, style_options


@click.command("unused")
@database_argument
@style_options
def command(database: str, history: str | None, style: Style) -> None:
    """List the columns that nothing reads.

    It needs reads, which connect(..., record_reads=True) records.

    \b
    Example:
      lineage-db unused shop.duckdb
    """
    with opened(database, history) as con:
        print_answer(con, con.lineage.unused(), style, if_empty="Every column is read.", claims_all=True)
