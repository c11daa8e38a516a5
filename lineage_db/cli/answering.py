"""Prints an answer together with what may be missing from it."""

from __future__ import annotations

import click
import duckdb

from lineage_db.cli.output import Style, print_relation
from lineage_db.graph.coverage import read_coverage


def print_answer(
    con: duckdb.DuckDBPyConnection,
    relation: duckdb.DuckDBPyRelation,
    style: Style,
    *,
    if_empty: str,
    claims_all: bool = False,
) -> int:
    """Returns the number of rows. `claims_all` is for an answer whose reader acts on what it leaves out."""
    found = print_relation(con, relation, style, if_empty=if_empty)
    if not found or (claims_all and style == "table"):
        print_caveat(con)
    return found


def print_caveat(con: duckdb.DuckDBPyConnection) -> None:
    """While objects have unknown sources, say how many. It goes to standard error."""
    if caveat := read_coverage(con).caveat():
        click.secho(caveat, fg="yellow", err=True)
