from __future__ import annotations

import click

from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.tree import lineage_trees


@click.command("show")
@database_argument
@click.argument("name")
@click.option("--depth", type=click.IntRange(min=1), help="Stop after this many hops.")
@click.option("--indirect", is_flag=True, help="Also show the columns that only filter, join, group or sort.")
def command(database: str, history: str | None, name: str, depth: int | None, indirect: bool) -> None:
    """Show where a table, view, file or column comes from, and what it feeds.

    \b
    Examples:
      lineage-db show shop.duckdb customer_value
      lineage-db show shop.duckdb customer_value.revenue
    """
    with opened(database, history) as con:
        for line in lineage_trees(con, name, depth, indirect=indirect):
            click.echo(line)
