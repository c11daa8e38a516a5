"""Keeps the profile of the user's statement, which a catalog query of ours could replace."""

from __future__ import annotations

import os
from contextlib import suppress

import duckdb

from lineage_db.engine import compat

_FORMATS = ("json", "query_tree", "query_tree_optimizer", "no_output", "html", "graphviz")


class ProfileKeeper:
    """One for each connection that has said a word about profiling."""

    def __init__(self) -> None:
        self._saved: dict[str, str] = {}
        #: The profile of our last query. While DuckDB still has it, the user has run nothing since.
        self._ours: str | None = None
        self._file: tuple[str, bytes] | None = None

    def save(self, con: compat.Connection) -> None:
        """Call it right after the user's statement, and `restore` after our own queries."""
        self._saved, self._ours, self._file = {}, None, None
        for output_format in _FORMATS:
            with suppress(duckdb.Error):  # the formats differ between releases
                self._saved[output_format] = _profile(con, output_format)
        path = compat.evaluate(con, "coalesce(system.main.current_setting('profiling_output'), '')")
        if os.path.isfile(path):
            with open(path, "rb") as file:
                self._file = (path, file.read())

    def restore(self, con: compat.Connection) -> None:
        if self._saved and (latest := _profile(con, "json")) != self._saved["json"]:
            self._ours = latest
            if self._file:
                with open(self._file[0], "wb") as file:
                    file.write(self._file[1])

    def saved(self, con: compat.Connection, output_format: str) -> str | None:
        is_replaced = self._ours is not None and self._ours == _profile(con, "json")
        return self._saved.get(output_format) if is_replaced else None


def _profile(con: compat.Connection, output_format: str) -> str:
    text: str = compat.PLAIN["get_profiling_information"](con, output_format)
    return text
