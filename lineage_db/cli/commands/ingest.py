from __future__ import annotations

import click

from lineage_db.cli.opening import database_argument, opened
from lineage_db.service.ingest.intake import Intake
from lineage_db.service.ingest.loading import load_file
from lineage_db.text.names import printable
from lineage_db.text.redact import scrub_text


@click.command("ingest")
@database_argument
@click.argument(
    "files", metavar="FILE...", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
def command(database: str, history: str | None, files: tuple[str, ...]) -> None:
    """Load OpenLineage events: JSON, an array or lines, gzipped or not. "-" is standard input.

    A bad event is reported with its line, and the exit code is 1. The good ones are kept.

    \b
    Examples:
      lineage-db ingest shop.duckdb spark.json airflow.jsonl.gz
    """
    accepted = refused = 0
    with opened(database, history, write=True, create=bool(files)) as con:
        intake = Intake.open(con)
        for path in files:
            with click.open_file(path, "rb") as file:
                for line, error in load_file(intake, file):
                    accepted, refused = accepted + (error is None), refused + (error is not None)
                    if error:
                        click.echo(printable(scrub_text(f"{path}:{line}: {error}")), err=True)
        intake.flush()
    click.echo(
        f"Ingested {accepted} event{'' if accepted == 1 else 's'}"
        + (f"; refused {refused}." if refused else ".")
    )
    if refused:
        raise SystemExit(1)
