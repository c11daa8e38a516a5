"""The queries that a library's reader has run on one of our connections."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lineage_db.frames.trace import Result

#: Each gets a connection, a query and its parameters. It gives the result, if the connection is ours.
FINDERS: list[Callable[[Any, Any, Any], Result | None]] = []


def result_of(connection: Any, query: Any, parameters: Any) -> Result | None:
    return next(filter(None, (find(connection, query, parameters) for find in FINDERS)), None)
