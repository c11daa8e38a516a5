from __future__ import annotations

import click

from lineage_db.api import connect
from lineage_db.cli.opening import database_argument
from lineage_db.cli.signals import until_stopped
from lineage_db.errors import LineageError


@click.command("mcp")
@database_argument
def command(database: str, history: str | None) -> None:
    """Answer a coding assistant's questions about DB, as an MCP server on standard input and output.

    It works from a copy of DB that it keeps up to date, so a pipeline can write to DB meanwhile.

    \b
    Example:
      lineage-db mcp shop.duckdb
    """
    from lineage_db.explorer.snapshot import Snapshot

    try:
        from lineage_db.mcp.server import make_server
        from lineage_db.mcp.tools import Tools
    except ModuleNotFoundError as error:
        raise LineageError("the MCP server needs its extra: pip install 'lineage-db[mcp]'") from error

    with until_stopped(), Snapshot(database, history, connect) as snapshot:
        make_server(Tools(snapshot, has_database=not history)).run()
