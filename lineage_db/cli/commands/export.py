from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from lineage_db.api import Connection
from lineage_db.capture.access import session_of
from lineage_db.cli.opening import database_argument, opened
from lineage_db.errors import LineageError
from lineage_db.exports.dot import to_dot
from lineage_db.exports.mermaid import to_mermaid
from lineage_db.exports.openlineage.events import with_producer
from lineage_db.exports.openlineage.facets import Json
from lineage_db.exports.openlineage.snapshot import Listed, to_job_runs, to_openlineage
from lineage_db.exports.openmetadata.client import Client, read_token
from lineage_db.exports.openmetadata.entities import Tags, read_tags
from lineage_db.exports.openmetadata.export import export
from lineage_db.exports.openmetadata.names import Services
from lineage_db.graph.links import read_graph
from lineage_db.graph.model import Graph, GraphNode
from lineage_db.graph.nodes import read_nodes
from lineage_db.history.events import Job
from lineage_db.history.ids import derive
from lineage_db.history.ledger.addresses import outside_name
from lineage_db.recording.location import HistoryLocation
from lineage_db.text.names import printable

if TYPE_CHECKING:
    from lineage_db.scanner.weave.document import Weave

#: The options that each format takes. `ol` is trace-weaver's form of OpenLineage.
_OPTIONS = {
    "dot": {"depth", "columns", "indirect"},
    "mermaid": {"depth", "columns", "indirect"},
    "html": set(),
    "openlineage": {"depth", "send", "as_runs"},
    "ol": {"depth", "send"},
    "openmetadata": {"depth", "url", "service", "token_file", "create"},
}
_ALIASES = {"om": "openmetadata", "graphviz": "dot"}
_FILE = click.Path(exists=True, dir_okay=False)


@click.command("export")
@database_argument
@click.argument("name", required=False)
@click.option("--to", required=True, type=click.Choice([*_OPTIONS, *_ALIASES], case_sensitive=False))
@click.option(
    "-o", "--output", "--out", type=click.Path(dir_okay=False, allow_dash=True), help="Write to this file."
)
@click.option("--depth", type=click.IntRange(min=1), help="Stop this many hops from NAME.")
@click.option("--dry-run", is_flag=True, help="Write the result, and contact no server.")
@click.option("--columns", is_flag=True, help="dot, mermaid: draw columns, not only tables.")
@click.option(
    "--indirect", is_flag=True, help="dot, mermaid: also the columns that filter, join, group or sort."
)
@click.option("--send", is_flag=True, help="openlineage: send with the official client's configuration.")
@click.option(
    "--as-runs", is_flag=True, help="openlineage: give scanned lineage as runs, as Marquez needs it."
)
@click.option("--ol-producer", metavar="URI", help="openlineage: the events' producer.")
@click.option("--url", envvar="OPENMETADATA_URL", metavar="URL", help="openmetadata: the server.")
@click.option(
    "--service", multiple=True, metavar="[DATABASE=]NAME", help="openmetadata: the database service."
)
@click.option(
    "--token-file", type=_FILE, help="openmetadata: holds the token; the default is $OPENMETADATA_TOKEN."
)
@click.option("--create", is_flag=True, help="openmetadata: register the tables, with descriptions and tags.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600),
    metavar="SECONDS",
    default=30,
    show_default=True,
    help="openmetadata: how long to wait for an answer; 0 is for ever.",
)
@click.option(
    "--retries",
    type=click.IntRange(min=0),
    default=3,
    show_default=True,
    help="openmetadata: for each request.",
)
@click.option("--fail-on-partial", is_flag=True, help="openmetadata: exit 1 if a pair or column is missed.")
@click.option("--om-host", metavar="URL", help="trace-weaver's name for --url.")
@click.option("--om-token-file", type=_FILE, help="trace-weaver's name for --token-file.")
@click.option("--om-token", metavar="TOKEN", help="The token itself. Other users of the machine can see it.")
@click.option("--om-service", metavar="NAME", help="The service of every table, whatever the scan says.")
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
    to = _ALIASES.get(to, to)
    _check_usage(to, name, output, (database, history), given)
    weave = _read_weave(database)
    with _source(database, history, weave) as con:
        if to == "html":
            from lineage_db.explorer.static import write_html

            return _write([write_html(con, name)], output)
        is_drawing = to in ("dot", "mermaid")
        indirect = given["indirect"] or not is_drawing
        # A catalog replaces what it had of a link, so it must get all of it.
        graph = read_graph(con, name, depth=given["depth"], indirect=indirect, whole_links=not is_drawing)
        if not graph.nodes:
            click.echo(printable(f"No lineage is recorded for {name or database}."), err=True)
        if is_drawing:
            columns = given["columns"] or given["indirect"] or graph.is_around_column
            finish = partial(
                _write, [(to_dot if to == "dot" else to_mermaid)(graph, columns=columns)], output
            )
        elif to == "openmetadata":
            # What identifies the history, so that a later export finds the edges that this one sent.
            sender = derive(weave.namespace, weave.name) if weave else derive(os.path.realpath(database))
            tags = read_tags(con) if given["create"] else None
            nodes = None if name else list(read_nodes(con).values())
            finish = partial(_to_openmetadata, graph, sender[:8], tags, nodes, output, given)
        else:
            listed = _listed_jobs(con, weave) if weave and to == "ol" and name is None else {}
            events = (
                to_job_runs(graph, listed) if to == "ol" else to_openlineage(graph, as_runs=given["as_runs"])
            )
            finish = partial(_to_openlineage, events, to, session_of(con).recorder.location, output, given)
    return finish()  # with the database closed, since a server may be slow


def _check_usage(
    to: str, name: str | None, output: str | None, inputs: Iterable[str | None], given: dict[str, Any]
) -> None:
    """Options that trace-weaver has too go with any format, as they do there."""
    context = click.get_current_context()
    for option in sorted(set().union(*_OPTIONS.values()) - _OPTIONS[to]):
        if context.get_parameter_source(option) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{option.replace('_', '-')} does not go with --to {to}")
    if given["depth"] and name is None:
        raise click.UsageError("--depth needs a NAME to count from")
    if to == "openmetadata" and not (given["url"] or given["om_host"] or given["dry_run"]):
        raise click.UsageError("--to openmetadata needs --url, or --dry-run")
    if output and os.path.exists(output):
        for path in inputs:
            if path and os.path.exists(path) and os.path.samefile(path, output):
                raise click.UsageError(f"--output would overwrite {path}")


def _read_weave(database: str) -> Weave | None:
    if not database.lower().endswith(".json"):
        return None
    from lineage_db.scanner.weave import files

    return files.read(database)


@contextmanager
def _source(database: str, history: str | None, weave: Weave | None) -> Iterator[Connection]:
    with opened(":memory:", None) if weave else opened(database, history) as con:
        if weave:
            from lineage_db.scanner import load_into

            load_into(con, weave)
        yield con


def _listed_jobs(con: Connection, weave: Weave) -> Listed:
    """A scan also knows the jobs that make no edge, such as one that only reads."""
    from lineage_db.scanner.history.relations import relations

    found = relations(weave, session_of(con).catalog(con))
    names = {name: outside_name(relation)._asdict() for name, relation in found.items()}
    return {
        Job(weave.namespace, job.id): (
            [names[each] for each in job.inputs if each in names],
            [names[each] for each in job.outputs if each in names],
        )
        for job in weave.jobs
    }


def _to_openlineage(
    events: list[Json], to: str, site: HistoryLocation, output: str | None, given: dict[str, Any]
) -> None:
    if given["ol_producer"]:
        events = with_producer(events, given["ol_producer"])
    sends = given["send"] and not given["dry_run"]
    if output or not sends:
        _write([json.dumps(events, indent=2), "\n"] if to == "ol" else map(_json_line, events), output)
    if sends:
        from lineage_db.exports.live.send_now import send_all

        sent, dropped = send_all(site, events)
        click.echo(
            f"Sent {sent} events." + f" The client's filters dropped {dropped}." * bool(dropped), err=True
        )


def _to_openmetadata(
    graph: Graph,
    sender: str,
    tags: Tags | None,
    nodes: list[GraphNode] | None,
    output: str | None,
    given: dict[str, Any],
) -> None:
    client = None
    if not given["dry_run"]:
        file = given["token_file"] or given["om_token_file"]
        token = given["om_token"] if given["om_token"] and not file else read_token(file)
        url = given["om_host"] or given["url"]
        client = Client(url, token, timeout=given["timeout"] or None, retries=given["retries"])
    services = Services(given["service"], given["om_service"])
    report = export(graph, client, services, sender, tags=tags, all_nodes=nodes)
    if output or not client:
        _write(map(_json_line, report.requests), output)
    for problem in report.problems:
        click.echo(printable(f"Missed {problem}"), err=True)
    counts = [
        f"Tables {'registered' if client else 'to register'}: {report.tables}." * given["create"],
        f"Pairs of tables {'stored' if client else 'to store'}: {report.pairs}.",
        f"Left out for a file or a dropped table: {report.left_out}.",
        f"Removed because they ended: {report.removed}." * bool(report.removed),
    ]
    click.echo(" ".join(filter(None, counts)), err=True)
    if any("HTTP 404" in problem for problem in report.problems) and not given["create"]:
        click.echo("With --create, the tables that the server lacks are registered first.", err=True)
    if report.problems and (given["fail_on_partial"] or not report.pairs):
        raise LineageError("the export is not complete")


def _json_line(value: object) -> str:
    return json.dumps(value) + "\n"


def _write(parts: Iterable[str], output: str | None) -> None:
    """In UTF-8 whatever the locale, and only once nothing can fail any more."""
    data = "".join(parts).encode()
    if output in (None, "-"):
        click.echo(data, nl=False)
    else:
        Path(str(output)).parent.mkdir(parents=True, exist_ok=True)
        Path(str(output)).write_bytes(data)
