"""The `lineage-db` command. Each module of `commands/` is the subcommand of its name."""

from __future__ import annotations

import importlib
import os
import pkgutil
from typing import Any

import click
import duckdb

from lineage_db.cli import commands
from lineage_db.cli.names import did_you_mean
from lineage_db.errors import LineageError
from lineage_db.text.names import printable
from lineage_db.text.redact import scrub_error, scrub_text


class _Commands(click.Group):
    """Imports a subcommand only when it is used, and shows a user's mistake without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if args[0] not in known and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}{did_you_mean(args[0], known) or '.'}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except duckdb.Error as error:
            raise click.ClickException(_printable(scrub_error(error))) from error
        except (LineageError, OSError) as error:
            raise click.ClickException(_printable(scrub_text(str(error)))) from error
        except click.ClickException as error:
            error.message = _printable(scrub_text(error.message))  # type: ignore[misc]
            raise


def _printable(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))


@click.group("lineage-db", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lineage-db")
def main() -> None:
    """Data lineage that lives inside DuckDB.

    Exits with 0 on success, 1 on a failure or a finding, and 2 on wrong usage.

    \b
    Examples:
      lineage-db run shop.duckdb examples/shop/pipeline.sql
      lineage-db show shop.duckdb customer_value.revenue
      lineage-db impact shop.duckdb orders.discount
    """
