from __future__ import annotations

import click

from lineage_db.cli.opening import database_argument, opened
from lineage_db.cli.programs import run_module, run_script
from lineage_db.cli.sql_scripts import read_statements, run_statements


class _Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """What follows a Python program is that program's, even if it looks like an option of ours."""
        position = 0
        while position < len(args) and args[position].startswith("-") and args[position] != "--":
            position += 2 if args[position] == "--history" else 1
        if position < len(args) and ("-m" in args[:position] or _is_python(args[position])):
            args = [*args[:position], "--", *args[position:]]
        elif args[-1:] == ["-m"]:
            raise click.UsageError("-m needs the name of a module.", ctx)
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "(DB FILE.sql... | SCRIPT.py [ARG]... | -m MODULE [ARG]...)"]


@click.command("run", cls=_Run)
@database_argument
@click.option("-m", "is_module", is_flag=True, help="Run a Python module, as python -m does.")
@click.argument("rest", nargs=-1)
@click.pass_context
def command(
    ctx: click.Context, /, database: str, history: str | None, is_module: bool, rest: tuple[str, ...]
) -> None:
    """Run SQL scripts on a database, or an untouched Python program, and record their lineage.

    A script may be written for the DuckDB CLI. A program's child processes are recorded too.

    \b
    Examples:
      lineage-db run shop.duckdb examples/shop/pipeline.sql
      lineage-db run load.py --day 2026-01-31
      lineage-db run -m shop.load
    """
    if is_module or _is_python(database):
        (run_module if is_module else run_script)(database, rest, history)
        return
    if not rest:
        raise click.UsageError("Missing argument 'FILE.sql...'.")
    existing = click.Path(exists=True, dir_okay=False)
    paths = [str(existing.convert(path, None, ctx)) for path in rest]
    statements = [statement for path in paths for statement in read_statements(path)]
    with opened(database, history, create=True) as con:
        run_statements(con, statements)
    click.echo(f"Ran {len(statements)} statement{'s' * (len(statements) != 1)} on {database}.", err=True)


def _is_python(path: str) -> bool:
    return path.lower().endswith(".py")
