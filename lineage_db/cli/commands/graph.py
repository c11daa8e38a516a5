"""`lineage-db graph`."""

from __future__ import annotations

from pathlib import Path

import click

from lineage_db.api import connect
from lineage_db.exports.dot import to_dot
from lineage_db.exports.mermaid import to_mermaid
from lineage_db.graph.links import read_graph
from lineage_db.scanner import load_into

_FORMATS = {"dot": to_dot, "mermaid": to_mermaid}


@click.command("graph")
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@click.option("--to", "format_", type=click.Choice(list(_FORMATS)), default="dot", show_default=True)
@click.option(
    "-o", "--output", "--out", metavar="FILE", default="-", help="Write here, not to standard output."
)
@click.option("--columns", is_flag=True, help="Draw columns, not only tables.")
def command(file: str, format_: str, output: str, columns: bool) -> None:
    """Draw a weave file. What is inferred is marked.

    \b
    Example:
      lineage-db graph shop.weave.json -o shop.dot
    """
    with connect() as con:
        load_into(con, file)
        text = _FORMATS[format_](read_graph(con, indirect=False), columns=columns)
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    with click.open_file(output, "wb") as target:
        target.write(text.encode())
