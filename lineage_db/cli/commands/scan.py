"""`lineage-db scan`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lineage_db.cli.opening import opened
from lineage_db.scanner import load_into, scan
from lineage_db.scanner.weave import files
from lineage_db.scanner.weave.validate import fails, summary

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("scan")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=_FILE, help="Write the weave here, and not to standard output.")
@click.option("--into", type=click.Path(dir_okay=False), help="Load it into this database's history.")
@click.option(
    "--history", envvar="LINEAGE_DB_HISTORY", help="Where that history is kept, if not in the database."
)
@click.option("--database-file", type=_FILE, help="Take names and schemas from this DuckDB file.")
@click.option("--service", default="", help="Complete table names with this service.")
@click.option("--database", default="", help="Complete table names with this database.")
@click.option("--schema", default="", help="Complete table names with this schema.")
@click.option("--namespace", default="default", show_default=True, help="The namespace of jobs and tables.")
@click.option("--name", help="A rescan replaces the scan of this name.  [default: the last part of PATH]")
@click.option("--dialect", help="The dialect of SQL whose operator or connection names none.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out matching files and folders.")
@click.option("--sql-infer/--no-sql-infer", default=True, help="Infer lineage from SQL.")
@click.option("--code-infer/--no-code-infer", default=True, help="Infer lineage from code and by name.")
@click.option("--strict", is_flag=True, help="Exit with 1 on any diagnostic.")
def command(
    path: Path, output: Path | None, into: str | None, history: str | None, strict: bool, **options: Any
) -> None:
    """Find the lineage in Airflow DAGs, SQL, pandas and Spark code, without running it.

    \b
    Example:
      lineage-db scan dags/ --schema public -o shop.weave.json --strict
    """
    kept = [Path(each).resolve() for each in (path, into, history, options["database_file"]) if each]
    if output and output.resolve() in kept:
        raise click.UsageError(f"--output would overwrite {output}, which the scan uses")
    weave = scan(path, **options)
    if output:
        files.write(weave, output)
    if into:
        with opened(into, history, create=True) as con:
            load_into(con, weave)
    if not (output or into):
        click.echo(files.dumps(weave), nl=False)
    for line in (*weave.diagnostics, summary(weave, weave.diagnostics)):
        click.echo(line, err=True)
    if strict and fails(weave.diagnostics, strict=True):
        raise SystemExit(1)
