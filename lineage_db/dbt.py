"""The dbt-duckdb plugin. In `profiles.yml`:

plugins:
  - module: lineage_db.dbt
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import duckdb

from lineage_db.api import wrap
from lineage_db.connection.hooks import SESSIONS
from lineage_db.options import Options, Settings

if TYPE_CHECKING:
    from collections.abc import Callable

    BasePlugin = object
    get_node_info: Callable[[], dict[str, Any]]
else:
    try:
        from dbt.adapters.duckdb.plugins import BasePlugin
        from dbt_common.events.contextvars import get_node_info
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("lineage_db.dbt needs dbt-duckdb: pip install dbt-duckdb") from error


class Plugin(BasePlugin):
    """Its `config` takes the options of `lineage_db.connect`."""

    def initialize(self, plugin_config: dict[str, Any]) -> None:
        # dbt mixes the profile's DuckDB settings into every plugin's config.
        settings = getattr(getattr(self, "creds", None), "settings", None) or {}
        own = {key: value for key, value in plugin_config.items() if key not in settings}
        self._options = cast(Options, own)
        Settings(self._options)  # a wrong option is refused before any model runs

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        wrap(conn, **self._options)
        if session := SESSIONS.get(id(conn)):
            session.jobs.dbt_node = _node_being_built


def _node_being_built() -> str | None:
    """Unlike dbt's comment in the SQL, this holds for Python models and under any `query-comment`."""
    return get_node_info().get("unique_id")
