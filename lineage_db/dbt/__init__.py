"""dbt projects: the plugin, the manifest's facts, `backfill --dbt` and `check --dbt`. See `docs/dbt.md`."""

from __future__ import annotations

from typing import Any


def __getattr__(name: str) -> Any:
    """dbt-duckdb looks for `Plugin` here. Nothing else in this package needs dbt to be installed."""
    if name != "Plugin":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from lineage_db.dbt.plugin import Plugin

    return Plugin
