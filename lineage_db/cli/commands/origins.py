from __future__ import annotations

import click

from lineage_db.cli.answering import print_answer
from lineage_db.cli.names import asked
from lineage_db.cli.opening import complete_name, database_argument, opened
from lineage_db.cli.output import Style, style_options


@click.command("origins")
@database_argument
@click.argument("name", shell_complete=complete_name)
@style_options
def command(database: str, history: str | None, name: str, style: Style) -> None:
    """List where the values of a column begin.

    Each root column or file comes with its path, and the expressions on the way.

    \b
    Example:
      lineage-db origins shop.duckdb daily_sales.revenue
    """
    with opened(database, history) as con:
        print_answer(con, con.lineage.origins(asked(name)), style, if_empty="No columns are recorded for it.")
