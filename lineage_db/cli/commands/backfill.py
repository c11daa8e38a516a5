from __future__ import annotations

import click

from lineage_db.cli.opening import database_argument, opened

_REPORT_EVERY = 100


@click.command("backfill")
@database_argument
def command(database: str, history: str | None) -> None:
    """Derive the lineage of existing views, and note what other tools changed.

    \b
    Example:
      lineage-db backfill shop.duckdb
    """
    derived = 0

    def progress(done: int, total: int) -> None:
        nonlocal derived
        derived = done
        if done % _REPORT_EVERY == 0:
            click.echo(f"[{done}/{total}] views", err=True)

    with opened(database, history, write=True) as con:
        con.lineage.backfill(progress)
    click.echo(f"Derived the lineage of {derived} view{'s' * (derived != 1)}.", err=True)
