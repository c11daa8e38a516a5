from __future__ import annotations

import click

from lineage_db.cli.answering import print_answer
from lineage_db.cli.names import asked
from lineage_db.cli.opening import complete_name, database_argument, opened
from lineage_db.cli.output import Style, style_options


@click.command("impact")
@database_argument
@click.argument("name", shell_complete=complete_name)
@click.option("--depth", type=click.IntRange(min=1), help="Stop after this many hops.")
@style_options
def command(database: str, history: str | None, name: str, depth: int | None, style: Style) -> None:
    """List all that lies downstream of a name.

    NAME is a table, view, file or column. Each object, column and recorded reader comes once, with its
    path, and whether its VALUES change or only its ROWS do.

    \b
    Examples:
      lineage-db impact shop.duckdb orders.discount
      lineage-db impact shop.duckdb products --depth 1 --json
    """
    with opened(database, history) as con:
        print_answer(
            con,
            con.lineage.impact(asked(name), depth),
            style,
            if_empty="Nothing recorded depends on it.",
            claims_all=True,
        )
