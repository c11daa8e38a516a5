"""`lineage-db diff`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from lineage_db.scanner.comparing import differences

_SIDE = click.Path(exists=True, path_type=Path)


@click.command("diff")
@click.argument("old", type=_SIDE)
@click.argument("new", type=_SIDE)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if there is a difference.")
def command(old: Path, new: Path, as_json: bool, exit_code: bool) -> None:
    """Compare two scans, two databases, or a scan with a database.

    Each of OLD and NEW is a weave file, a folder to scan, or a database.
    "-" marks what only OLD has, "+" what only NEW has, and "~" a column that is computed differently.

    \b
    Examples:
      lineage-db diff main.weave.json branch.weave.json
      lineage-db diff dags/ shop.duckdb
      lineage-db diff production.duckdb branch.duckdb
    """
    changes = differences(old, new)
    if as_json:
        rows = [
            {"change": c.change, **c.fact._asdict(), "before": c.before, "after": c.after} for c in changes
        ]
        click.echo(json.dumps(rows, indent=2))
    else:
        click.echo("\n".join(map(str, changes)) or "no differences")
    if changes and exit_code:
        raise SystemExit(1)
