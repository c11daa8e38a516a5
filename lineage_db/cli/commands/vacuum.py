from __future__ import annotations

from datetime import UTC, datetime, timedelta

import click

from lineage_db.cli.opening import database_argument, opened


@click.command("vacuum")
@database_argument
@click.option(
    "--keep-days", type=click.IntRange(0, 36500), default=0, help="Keep what as_of needs for this long."
)
def command(database: str, history: str | None, keep_days: int) -> None:
    """Remove edges that have ended, and dropped objects that feed nothing.

    \b
    Example:
      lineage-db vacuum shop.duckdb --keep-days 90
    """
    with opened(database, history, write=True) as con:
        removed = con.lineage.vacuum(datetime.now(UTC) - timedelta(days=keep_days) if keep_days else None)
    click.echo(f"Removed {removed} edge{'s' * (removed != 1)}.", err=True)
