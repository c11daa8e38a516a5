from __future__ import annotations

import click

from lineage_db.cli.names import asked
from lineage_db.cli.opening import complete_name, database_argument, opened


@click.command("source")
@database_argument
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_name)
@click.option("--remove", is_flag=True, help="Take the mark off instead.")
def command(database: str, history: str | None, names: tuple[str, ...], remove: bool) -> None:
    """Mark tables as raw data.

    A source is where lineage begins, so it counts as covered, and another tool may load it.

    \b
    Examples:
      lineage-db source shop.duckdb orders customers
      lineage-db source shop.duckdb orders --remove
    """
    with opened(database, history, write=True) as con:
        for name in names:
            con.lineage.mark_source(asked(name), is_source=not remove)
