"""The secrets in JSON values, such as the facets of an OpenLineage event."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from lineage_db.text.redact.hints import HIDDEN, may_hold_secret
from lineage_db.text.redact.names import is_secret_name
from lineage_db.text.redact.plain import is_placeholder
from lineage_db.text.redact.sql import scrub_any, scrub_sql

#: Deeper values are refused, so that whatever is stored can be read again.
MAX_DEPTH = 100
_STATEMENTS = ("query", "sql", "compiled_code", "compiled_sql")
#: The keys of these members are the names of columns, which say nothing about their values.
_BY_COLUMN = ("fields", "columnMetrics", "columns")
_OF_EVERY_FACET = ("_producer", "_schemaURL")


class Scrubber:
    def __init__(self, on_sql: Callable[[str], str | None]) -> None:
        self._on_sql = on_sql

    def scrub(self, value: Any, path: tuple[str, ...] = (), *, is_secret: bool = False) -> Any:
        """`path` has the keys that lead to the value, with "" for a list's item."""
        if len(path) > MAX_DEPTH:
            raise RecursionError
        if isinstance(value, dict):
            return {_text(key): self._member(value, key, path, is_secret) for key in value}
        if isinstance(value, list):
            is_pair = len(value) == 2 and path[-1:] == ("",)
            return [
                self.scrub(item, (*path, ""), is_secret=is_secret or _announces_secret(before, item, is_pair))
                for before, item in pairwise([None, *value])
            ]
        if isinstance(value, str):
            return HIDDEN if is_secret and not is_placeholder(value) else _text(value)
        return HIDDEN if is_secret and type(value) is int and value > 999 else value

    def _member(self, owner: dict[str, Any], key: str, path: tuple[str, ...], is_secret: bool) -> Any:
        value = owner[key]
        label = (owner.get("name") or owner.get("key")) if key == "value" else key
        is_column = bool(path) and path[-1] in _BY_COLUMN and not isinstance(value, str)
        if not is_column and isinstance(label, str) and is_secret_name(label, setting=True):
            is_secret = True
        if isinstance(value, str) and not is_secret:
            if key in _STATEMENTS:
                kept = self._on_sql(value)
                return kept and _text(kept)
            if key == "transformationDescription" or (
                key == "description" and path[-2:-1] == ("transformations",)
            ):
                column = next((name for before, name in pairwise(path) if before == "fields"), None)
                return self._on_sql(
                    scrub_sql(value, name=column) if column and may_hold_secret(column) else value
                )
        return self.scrub(value, (*path, key), is_secret=is_secret and key not in _OF_EVERY_FACET)


def _text(text: str) -> str:
    return scrub_any(text) if may_hold_secret(text) else text


def _announces_secret(before: Any, item: Any, is_pair: bool) -> bool:
    """As in a command line's `["--password", "..."]`, or a list of headers."""
    if not isinstance(before, str) or not isinstance(item, str) or item.startswith("--") or "=" in before:
        return False
    return (is_pair or before.startswith("-")) and is_secret_name(before, setting=True)
