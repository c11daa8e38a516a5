from __future__ import annotations

import click

from lineage_db.cli.opening import database_argument, opened
from lineage_db.exports.dot import to_dot
from lineage_db.exports.graph import read_graph
from lineage_db.exports.mermaid import to_mermaid


@click.command("export")
@database_argument
@click.argument("name", required=False)
@click.option("--to", "format_", required=True, type=click.Choice(["dot", "mermaid", "html"]))
@click.option("-o", "--output", metavar="FILE", default="-", help="Write here, not to standard output.")
@click.option("--columns", is_flag=True, help="Draw columns, not only tables.")
def command(
    database: str, history: str | None, name: str | None, format_: str, output: str, columns: bool
) -> None:
    """Write the lineage in another tool's format: all of it, or what lies around NAME.

    \b
    Example:
      lineage-db export shop.duckdb --to dot -o shop.dot
    """
    with opened(database, history) as con:
        if format_ == "html":
            from lineage_db.explorer.static import write_html

            text = write_html(con, name)
        else:
            graph = read_graph(con, name, indirect=False)
            write = to_dot if format_ == "dot" else to_mermaid
            text = write(graph, columns=columns or graph.is_around_column)
    with click.open_file(output, "wb") as file:
        file.write(text.encode())
