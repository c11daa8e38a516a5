from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from lineage_db.api import Connection
from lineage_db.capture.access import session_of
from lineage_db.cli.opening import database_argument, opened
from lineage_db.errors import LineageError
from lineage_db.exports.dot import to_dot
from lineage_db.exports.mermaid import to_mermaid
from lineage_db.exports.openlineage.snapshot import to_openlineage
from lineage_db.exports.openmetadata import edges
from lineage_db.exports.openmetadata.client import Client, read_token
from lineage_db.graph.links import read_graph
from lineage_db.graph.model import Graph

#: The options that each format takes.
_OPTIONS = {
    "dot": {"depth", "columns", "indirect"},
    "mermaid": {"depth", "columns", "indirect"},
    "html": set(),
    "openlineage": {"depth", "send"},
    "openmetadata": {
        "depth",
        "url",
        "service",
        "token_file",
        "timeout",
        "retries",
        "dry_run",
        "fail_on_partial",
    },
}


@click.command("export")
@database_argument
@click.argument("name", required=False)
@click.option("--to", required=True, type=click.Choice(list(_OPTIONS), case_sensitive=False))
@click.option("-o", "--output", type=click.Path(dir_okay=False, allow_dash=True), help="Write to this file.")
@click.option("--depth", type=click.IntRange(min=1), help="Stop this many hops from NAME.")
@click.option("--columns", is_flag=True, help="dot, mermaid: draw columns, not only tables.")
@click.option(
    "--indirect", is_flag=True, help="dot, mermaid: also the columns that filter, join, group or sort."
)
@click.option("--send", is_flag=True, help="openlineage: send with the official client's configuration.")
@click.option("--url", envvar="OPENMETADATA_URL", metavar="URL", help="openmetadata: the server.")
@click.option(
    "--service", multiple=True, metavar="[DATABASE=]NAME", help="openmetadata: the database service."
)
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False),
    help="openmetadata: holds the token; the default is $OPENMETADATA_TOKEN.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    metavar="SECONDS",
    default=30,
    show_default=True,
    help="openmetadata: how long to wait for an answer.",
)
@click.option(
    "--retries",
    type=click.IntRange(min=0),
    default=3,
    show_default=True,
    help="openmetadata: for each request.",
)
@click.option("--dry-run", is_flag=True, help="openmetadata: print the requests, and contact no server.")
@click.option("--fail-on-partial", is_flag=True, help="openmetadata: exit 1 if a pair or column is missed.")
def command(
    database: str, history: str | None, name: str | None, to: str, output: str | None, **given: Any
) -> None:
    """Give the lineage to another tool: all of it, or what lies around NAME.

    DB may also be the weave.json of a scan.

    \b
    Examples:
      lineage-db export shop.duckdb --to dot --columns -o shop.dot
      lineage-db export shop.duckdb customer_value.revenue --to mermaid
      lineage-db export shop.duckdb --to openlineage -o events.jsonl
      lineage-db export shop.duckdb --to openmetadata --service duck --dry-run
    """
    _check_usage(to, name, output, (database, history), given)
    with _source(database, history) as con:
        if to == "html":
            from lineage_db.explorer.static import write_html

            return _write([write_html(con, name)], output)
        is_drawing = to in ("dot", "mermaid")
        indirect = given["indirect"] or not is_drawing
        # A catalog replaces what it had of a link, so it must get all of it.
        graph = read_graph(con, name, depth=given["depth"], indirect=indirect, whole_links=not is_drawing)
        site = session_of(con).recorder.location
    if not graph.nodes:
        click.echo(f"No lineage is recorded for {name or database}.", err=True)
    if is_drawing:
        columns = given["columns"] or given["indirect"] or graph.is_around_column
        return _write([(to_dot if to == "dot" else to_mermaid)(graph, columns=columns)], output)
    if to == "openmetadata":
        return _to_openmetadata(graph, output, given)
    events = to_openlineage(graph)
    if output or not given["send"]:
        _write(map(_json_line, events), output)
    if given["send"]:
        from lineage_db.exports.live.catching_up import send_all

        click.echo(f"Sent {send_all(site, events)} events.", err=True)
    return None


def _check_usage(
    to: str, name: str | None, output: str | None, inputs: Iterable[str | None], given: dict[str, Any]
) -> None:
    context = click.get_current_context()
    for option in sorted(given.keys() - _OPTIONS[to]):
        if context.get_parameter_source(option) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{option.replace('_', '-')} does not go with --to {to}")
    if given["depth"] and name is None:
        raise click.UsageError("--depth needs a NAME to count from")
    if to == "openmetadata" and not (given["url"] or given["dry_run"]):
        raise click.UsageError("--to openmetadata needs --url, or --dry-run")
    if output and os.path.exists(output):
        for path in inputs:
            if path and os.path.exists(path) and os.path.samefile(path, output):
                raise click.UsageError(f"--output would overwrite {path}")


@contextmanager
def _source(database: str, history: str | None) -> Iterator[Connection]:
    is_scan = database.lower().endswith(".json")
    with opened(":memory:", None) if is_scan else opened(database, history) as con:
        if is_scan:
            from lineage_db.scanner import load_into

            load_into(con, database)
        yield con


def _to_openmetadata(graph: Graph, output: str | None, given: dict[str, Any]) -> None:
    if given["dry_run"]:
        outcome = edges.export_edges(graph, given["service"], edges.unasked, lambda body: None)
    else:
        token = read_token(given["token_file"])
        client = Client(given["url"], token, timeout=given["timeout"], retries=given["retries"])
        outcome = edges.export_edges(graph, given["service"], client.find, client.store)
    if output or given["dry_run"]:
        _write(map(_json_line, outcome.bodies), output)
    for problem in outcome.problems:
        click.echo(f"Missed {problem}", err=True)
    click.echo(
        f"Pairs of tables {'to store' if given['dry_run'] else 'stored'}: {len(outcome.bodies)}. "
        f"Left out for a file or a dropped table: {outcome.left_out}.",
        err=True,
    )
    if outcome.problems and (given["fail_on_partial"] or not outcome.bodies):
        raise LineageError("the export is not complete")


def _json_line(value: object) -> str:
    return json.dumps(value) + "\n"


def _write(parts: Iterable[str], output: str | None) -> None:
    """In UTF-8 whatever the locale, and only once nothing can fail any more."""
    data = "".join(parts).encode()
    if output in (None, "-"):
        click.echo(data, nl=False)
    else:
        Path(str(output)).write_bytes(data)
