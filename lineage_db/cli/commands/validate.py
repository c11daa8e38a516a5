"""`lineage-db validate`."""

from __future__ import annotations

import click

from lineage_db.scanner.weave import files
from lineage_db.scanner.weave.validate import fails, summary, validate


@click.command("validate")
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@click.option("--strict", is_flag=True, help="Also exit with 1 on a warning, or a diagnostic of the scan.")
def command(file: str, strict: bool) -> None:
    """Check that a weave file is well formed, and that its parts refer to each other correctly.

    \b
    Example:
      lineage-db validate shop.weave.json --strict
    """
    weave = files.read(file)
    faults = validate(weave)
    diagnostics = [*weave.diagnostics, *faults]
    for line in (*diagnostics, summary(weave, diagnostics)):
        click.echo(line)
    if fails(diagnostics if strict else faults, strict=strict):
        raise SystemExit(1)
