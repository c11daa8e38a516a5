from __future__ import annotations

import click

from lineage_db.cli.names import asked
from lineage_db.cli.opening import complete_name, database_argument, opened


@click.command("tag")
@database_argument
@click.argument("name", shell_complete=complete_name)
@click.argument("tag")
@click.option("--remove", is_flag=True, help="Take the tag off instead.")
def command(database: str, history: str | None, name: str, tag: str, remove: bool) -> None:
    """Put a tag on a column, table, view or file.

    \b
    Examples:
      lineage-db tag shop.duckdb customers.email pii
      lineage-db tag shop.duckdb customers.email pii --remove
    """
    with opened(database, history, write=True) as con:
        (con.lineage.untag if remove else con.lineage.tag)(asked(name), tag)
