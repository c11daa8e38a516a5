from __future__ import annotations

import click

from lineage_db.cli.opening import database_argument, opened
from lineage_db.text.names import printable

_REPORT_EVERY = 100


@click.command("backfill")
@database_argument
@click.option(
    "--dbt",
    "project",
    metavar="PROJECT",
    type=click.Path(exists=True),
    help="Also infer the lineage of tables from this compiled dbt project.",
)
def command(database: str, history: str | None, project: str | None) -> None:
    """Derive the lineage of existing views, and note what other tools changed.

    \b
    Examples:
      lineage-db backfill shop.duckdb
      lineage-db backfill shop.duckdb --dbt .
    """
    if project:
        _backfill_dbt(database, history, project)
        return
    derived = 0

    def progress(done: int, total: int) -> None:
        nonlocal derived
        derived = done
        if done % _REPORT_EVERY == 0:
            click.echo(f"[{done}/{total}] views", err=True)

    with opened(database, history, write=True) as con:
        con.lineage.backfill(progress)
    click.echo(f"Derived the lineage of {derived} view{'s' * (derived != 1)}.", err=True)


def _backfill_dbt(database: str, history: str | None, path: str) -> None:
    from lineage_db.dbt.backfill import backfill
    from lineage_db.dbt.manifest import read_compiled_project

    project = read_compiled_project(path)
    with opened(database, history, write=True) as con:
        done = backfill(con, project)
    for unique_id in done.left_out:
        click.echo(
            printable(f"{unique_id} is left out: it is not compiled, not built, or does not bind"), err=True
        )
    click.echo(
        f"Inferred the lineage of {len(done.inferred)} of the project's nodes. "
        f"That of {len(done.observed)} is known from the database.",
        err=True,
    )
