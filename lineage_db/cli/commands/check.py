from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import click

from lineage_db.api import connect
from lineage_db.cli.names import printable, shortener
from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.output import Style, print_rows, style_options
from lineage_db.cli.sql_scripts import read_statements
from lineage_db.text.names import display

if TYPE_CHECKING:
    from lineage_db.answers.migration.findings import Finding

_COLOURS = {"BREAK": "red", "TAG": "yellow", "NOTE": "cyan"}


@click.command("check")
@database_argument
@click.argument(
    "files", metavar="FILE.sql...", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False)
)
@style_options
def command(database: str, history: str | None, files: tuple[str, ...], style: Style) -> None:
    """Say what a migration would break, and where tags would go.

    The database is not changed. Exits with 1 if something would break.

    \b
    Example:
      lineage-db check shop.duckdb change.sql
    """
    from lineage_db.answers.migration.empty_copy import empty_copy
    from lineage_db.answers.migration.findings import Finding, check_migration

    statements = [(str(each), each.text) for path in files for each in read_statements(path)]
    with opened(database, history) as con, empty_copy(con) as path:
        # The environment must not send the dry run's lineage anywhere.
        with connect(path, history="", openlineage=False, record_reads=False) as copy:
            findings = check_migration(con, copy, statements)
        if style == "table":
            for line in _lines(findings, shortener(con)):
                click.echo(line)
        else:
            print_rows(con, Finding._fields, [finding._asdict() for finding in findings], style)
    if any(finding.finding == "BREAK" for finding in findings):
        raise SystemExit(1)
    click.echo("Nothing recorded would break.", err=True)


def _lines(findings: list[Finding], short: Callable[[str], str]) -> Iterator[str]:
    """As a compiler writes them, so that editors and CI logs link to the statement."""
    for each in findings:
        subject = ".".join(filter(None, (each.object_name, each.column_name and display([each.column_name]))))
        kind = click.style(each.finding, fg=_COLOURS[each.finding], bold=True)
        text = printable(f"{short(subject)} {short(each.message)}".strip())
        yield f"{printable(each.at)}: {kind} {text}" if each.at else f"{kind} {text}"
        if each.finding == "TAG":
            yield printable(f"    path: {' > '.join(map(short, each.path))}")
        for label, names in (("downstream", each.downstream), ("gaps", each.gaps)):
            if names:
                yield printable(f"    {label}: {', '.join(map(short, names))}")
