from __future__ import annotations

import click

from lineage_db.cli.answering import print_answer
from lineage_db.cli.names import asked
from lineage_db.cli.opening import complete_name, database_argument, opened
from lineage_db.cli.output import Style, style_options


@click.command("neighbors")
@database_argument
@click.argument("name", shell_complete=complete_name)
@click.option(
    "--domain",
    type=click.Choice(["table", "view", "stage", "column"], case_sensitive=False),
    default="table",
    show_default=True,
    help="What NAME names. A file is a stage; table also finds a view.",
)
@style_options
def command(database: str, history: str | None, name: str, domain: str, style: Style) -> None:
    """List the objects one hop away, with their column maps.

    \b
    Examples:
      lineage-db neighbors shop.duckdb order_lines
      lineage-db neighbors shop.duckdb orders.discount --domain column
    """
    with opened(database, history) as con:
        print_answer(
            con, con.lineage.neighbors(asked(name), domain), style, if_empty="It has no recorded neighbors."
        )
