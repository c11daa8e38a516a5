from __future__ import annotations

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "fish": FishComplete, "zsh": ZshComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script for Tab completion in a shell.

    \b
    Examples:
      eval "$(lineage-db completion bash)"
      lineage-db completion fish | source
    """
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "lineage-db", "_LINEAGE_DB_COMPLETE").source())
