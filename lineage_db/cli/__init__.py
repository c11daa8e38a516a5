"""The `lineage-db` command. Each module of `commands/` is the subcommand of its name."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any

import click
import duckdb

from lineage_db.cli import commands
from lineage_db.errors import LineageError


class _Commands(click.Group):
    """Imports a subcommand only when it is used, and shows a user's mistake without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (LineageError, duckdb.Error, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group("lineage-db", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lineage-db")
def main() -> None:
    """Data lineage that lives inside DuckDB."""
