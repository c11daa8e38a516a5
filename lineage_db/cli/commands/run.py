from __future__ import annotations

import click

from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.sql_scripts import read_statements, run_statements


@click.command("run")
@database_argument
@click.argument(
    "files", metavar="FILE.sql...", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False)
)
def command(database: str, history: str | None, files: tuple[str, ...]) -> None:
    """Run SQL scripts on a database, and record their lineage.

    \b
    Example:
      lineage-db run shop.duckdb examples/shop/pipeline.sql
    """
    statements = [statement for path in files for statement in read_statements(path)]
    with opened(database, history, create=True) as con:
        run_statements(con, statements)
    click.echo(f"Ran {len(statements)} statement{'s' * (len(statements) != 1)} on {database}.", err=True)
