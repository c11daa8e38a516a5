from __future__ import annotations

import click

from lineage_db.cli.answering import print_answer, print_caveat
from lineage_db.cli.names import asked
from lineage_db.cli.opening import complete_name, database_argument, opened
from lineage_db.cli.output import Style, style_options
from lineage_db.cli.tree import LineageTrees
from lineage_db.text.files import read_sql


@click.command("show")
@database_argument
@click.argument("name", shell_complete=complete_name)
@click.option("--depth", type=click.IntRange(min=1), help="Stop after this many hops.")
@click.option("--indirect", is_flag=True, help="Also show the columns that only filter, join, group or sort.")
@style_options
def command(
    database: str, history: str | None, name: str, depth: int | None, indirect: bool, style: Style
) -> None:
    """Show where a name comes from, and what it feeds.

    NAME is a table, view, file or column, or a field within a column.

    \b
    Examples:
      lineage-db show shop.duckdb customer_value
      lineage-db show shop.duckdb customer_value.revenue
    """
    with opened(database, history) as con:
        if style == "table":
            trees = LineageTrees(con, asked(name), depth, indirect=indirect)
            for line in trees.lines():
                click.echo(line)
            if trees.has_empty_tree:
                print_caveat(con)
        else:
            edges = con.sql(read_sql("cli/sql/both_ways"), params=[asked(name), depth, indirect])
            print_answer(con, edges, style, if_empty="")
