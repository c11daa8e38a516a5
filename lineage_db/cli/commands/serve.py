from __future__ import annotations

import os
from pathlib import Path

import click

from lineage_db.cli.opening import database_argument, opened
from lineage_db.errors import LineageError


@click.command("serve")
@database_argument
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=5000, show_default=True, help="0 picks a free one."
)
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Holds the bearer token that clients must send. The default is LINEAGE_DB_TOKEN.",
)
@click.option("--allow-host", multiple=True, metavar="NAME", help="A further name that clients reach us by.")
def command(
    database: str,
    history: str | None,
    host: str,
    port: int,
    token_file: Path | None,
    allow_host: tuple[str, ...],
) -> None:
    """Take OpenLineage events over HTTP, and serve the explorer and a Marquez-compatible API.

    \b
    Examples:
      lineage-db serve shop.duckdb
      lineage-db serve hub.duckdb --host 0.0.0.0 --token-file token.txt --allow-host lineage.internal
    """
    try:
        from lineage_db.service.http import server
        from lineage_db.service.http.app import create_app
        from lineage_db.service.http.guard import AccessPolicy
    except ModuleNotFoundError as error:
        raise LineageError(f"serve needs {error.name}: pip install 'lineage-db[serve]'") from error

    policy = AccessPolicy(_token(token_file), [name.lower() for name in (host, *allow_host)])
    with (
        server.listen(host, port, has_token=policy.token is not None) as listener,
        opened(database, history, create=True) as con,
    ):
        app = create_app(con, policy)
        click.echo(f"Serving {click.format_filename(database)} at {server.url_of(listener)}")
        server.run(app, listener)


def _token(file: Path | None) -> str | None:
    if file is None:
        return os.environ.get("LINEAGE_DB_TOKEN", "").strip() or None
    token = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise LineageError(f"{file} must hold the token as one line of ASCII text")
    return token
