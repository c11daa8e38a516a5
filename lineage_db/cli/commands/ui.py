from __future__ import annotations

import threading
import webbrowser
from urllib.parse import urlencode

import click

from lineage_db.api import connect
from lineage_db.cli.opening import database_argument
from lineage_db.cli.signals import until_stopped
from lineage_db.errors import LineageError
from lineage_db.explorer.server import PageServer
from lineage_db.explorer.snapshot import Snapshot
from lineage_db.explorer.start import Start, find
from lineage_db.text.names import printable


@click.command("ui")
@database_argument
@click.argument("name", required=False)
@click.option("--port", type=click.IntRange(0, 65535), help="The port.  [default: 4280, or a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(database: str, history: str | None, name: str | None, port: int | None, no_browser: bool) -> None:
    """Explore the lineage in a browser, starting at NAME if it is given.

    It works from a copy of DB that it keeps up to date, so a pipeline can write to DB meanwhile.

    \b
    Examples:
      lineage-db ui shop.duckdb
      lineage-db ui shop.duckdb customer_value.revenue --port 8000
    """
    with until_stopped(), Snapshot(database, history, connect) as snapshot:
        with snapshot.connection(fresh=True) as con:
            start = find(con, name) if name else None
        fragment = _fragment(start) if start else ""
        with _listen(snapshot, port) as server:
            url = server.url + fragment
            click.echo(f"Exploring {database} at {url} (Ctrl+C stops it)")
            if not no_browser:
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            server.serve_forever()


def _fragment(start: Start) -> str:
    if start.id is None:
        click.echo(
            f"No lineage is recorded for {printable(start.name)}, so the page opens at its start.", err=True
        )
        return ""
    view = {"focus": start.id, "select": start.id, "column": start.column}
    return f"#{urlencode({key: value for key, value in view.items() if value})}"


def _listen(snapshot: Snapshot, port: int | None) -> PageServer:
    """The same port each time, if possible, so that saved links go on working."""
    try:
        return PageServer(snapshot, 4280 if port is None else port)
    except OSError as error:
        if port is None:
            return PageServer(snapshot, 0)
        raise LineageError(f"cannot listen on port {port}: {error.strerror}") from error
