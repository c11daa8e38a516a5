from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import click

from lineage_db.api import connect
from lineage_db.cli.names import shortener
from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.output import Style, print_rows, style_options
from lineage_db.cli.sql_scripts import read_statements
from lineage_db.text.names import display, printable

if TYPE_CHECKING:
    from lineage_db.answers.migration.findings import Finding

_COLOURS = {"BREAK": "red", "TAG": "yellow", "CHANGE": "blue", "NOTE": "cyan"}
_NAMED_DOWNSTREAM = 8


@click.command("check")
@database_argument
@click.argument("files", metavar="[FILE.sql]...", nargs=-1, type=click.Path(exists=True, dir_okay=False))
@click.option(
    "--dbt",
    "project_path",
    metavar="PROJECT",
    type=click.Path(exists=True),
    help="Check this compiled dbt project, in place of scripts.",
)
@click.option(
    "--full-refresh", is_flag=True, help="With --dbt: as `dbt build --full-refresh` would build it."
)
@click.option("--strict", is_flag=True, help="Exit with 1 also on a NOTE, or while sources are unknown.")
@click.option("--markdown", is_flag=True, help="Print a pull-request comment.")
@style_options
def command(
    database: str,
    history: str | None,
    files: tuple[str, ...],
    project_path: str | None,
    full_refresh: bool,
    strict: bool,
    markdown: bool,
    style: Style,
) -> None:
    """Say what a migration or a dbt project would break, and where tags would go.

    The database is not changed. Exits with 1 if something would break.

    \b
    Examples:
      lineage-db check shop.duckdb change.sql
      lineage-db check shop.duckdb --dbt . --markdown
    """
    from lineage_db.answers.migration.empty_copy import empty_copy
    from lineage_db.answers.migration.findings import Finding, check_migration
    from lineage_db.answers.migration.markdown import comment
    from lineage_db.answers.migration.verdict import Verdict
    from lineage_db.dbt.backfill import for_connection
    from lineage_db.dbt.manifest import read_compiled_project
    from lineage_db.dbt.review.findings import review_project

    if bool(files) == bool(project_path):
        raise click.UsageError("give either FILE.sql... or --dbt PROJECT")
    if full_refresh and not project_path:
        raise click.UsageError("--full-refresh needs --dbt")
    if markdown and style != "table":
        raise click.UsageError(f"--markdown and --{style} exclude each other")
    statements = [(str(each), each.text) for path in files for each in read_statements(path)]
    project = read_compiled_project(project_path) if project_path else None
    with opened(database, history) as con, empty_copy(con, connect) as copy:
        if project:
            findings, hops = review_project(copy, for_connection(con, project), full_refresh=full_refresh)
        else:
            findings, hops = check_migration(con, copy, statements), []
        verdict = Verdict.of(findings, con)
        if markdown:
            click.echo(comment(findings, hops, str(verdict), shortener(con)).encode(), nl=False)
        elif style == "table":
            for line in _lines(findings, shortener(con)):
                click.echo(line)
        else:
            print_rows(con, Finding._fields, [finding._asdict() for finding in findings], style)
    if str(verdict):
        click.echo(verdict, err=True)
    if verdict.fails(strict=strict):
        raise SystemExit(1)


def _lines(findings: list[Finding], short: Callable[[str], str]) -> Iterator[str]:
    """As a compiler writes them, so that editors and CI logs link to the statement."""
    from lineage_db.answers.migration.markdown import downstream_summary

    for each in findings:
        subject = ".".join(filter(None, (each.object_name, each.column_name and display([each.column_name]))))
        kind = click.style(each.finding, fg=_COLOURS[each.finding], bold=True)
        text = printable(f"{short(subject)} {short(each.message)}".strip())
        yield f"{printable(each.at)}: {kind} {text}" if each.at else f"{kind} {text}"
        if each.finding == "TAG":
            yield printable(f"    path: {' > '.join(map(short, each.path))}")
        if each.downstream:
            yield printable(
                f"    downstream: {downstream_summary(each.downstream, short, _NAMED_DOWNSTREAM)}"
            )
        if each.gaps:
            yield printable(f"    gaps: {', '.join(map(short, each.gaps))}")
