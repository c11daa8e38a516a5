from __future__ import annotations

import click

from lineage_db.cli.opening import database_argument, opened


@click.command("remove")
@database_argument
@click.confirmation_option("--yes", "-y", prompt="Delete all recorded lineage? Your own tables stay")
def command(database: str, history: str | None) -> None:
    """Take the history, its views and its macros out of a database.

    \b
    Example:
      lineage-db remove shop.duckdb --yes
    """
    with opened(database, history, write=True) as con:
        con.lineage.remove()
    click.echo(f"Removed all lineage of {database}.", err=True)
