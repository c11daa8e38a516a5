from __future__ import annotations

import click

from lineage_db.api import connect
from lineage_db.capture.access import session_of
from lineage_db.cli.opening import opened


@click.command("push")
@click.argument("database", metavar="DB", type=click.Path(exists=True, dir_okay=False))
@click.option(
    "--history",
    envvar="LINEAGE_DB_HISTORY",
    required=True,
    metavar="URL",
    help="The shared history: a postgresql:// URL.",
)
def command(database: str, history: str) -> None:
    """Copy the lineage in a DuckDB file to a shared history on PostgreSQL.

    Run it on the machine that uses the file. The file is not changed, and a second run adds nothing.

    \b
    Example:
      lineage-db push shop.duckdb --history postgresql://lineage@db.example.com/lineage
    """
    from lineage_db.recording.postgres.pushing import push

    if not history.startswith(("postgresql://", "postgres://")):
        raise click.BadParameter("it must be a postgresql:// URL", param_hint="--history")
    with opened(database, "") as source, connect(history=history) as destination:
        objects, edges = push(session_of(source).recorder, session_of(destination).recorder)
    click.echo(
        f"Pushed {objects} object{'s' * (objects != 1)} and {edges} edge{'s' * (edges != 1)}.", err=True
    )
