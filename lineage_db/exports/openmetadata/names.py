"""OpenMetadata's names: fully qualified ones, and the spelling of characters that it reserves."""

from __future__ import annotations

from collections.abc import Iterable

from lineage_db.errors import LineageError
from lineage_db.graph.model import GraphNode
from lineage_db.text.names import fold, split_name

#: As OpenMetadata's Python SDK writes them in the names of tables and columns.
_RESERVED = {
    "::": "__reserved__colon__",
    ">": "__reserved__arrow__",
    '"': "__reserved__quote__",
    "\n": "__reserved__newline__",
    "\r": "__reserved__carriage_return__",
    "\t": "__reserved__tab__",
}


class Rejected(LineageError):
    """One table or pair cannot be stored. Others may be."""


class Services:
    """Which database service each database belongs to."""

    def __init__(self, given: Iterable[str], override: str | None = None) -> None:
        """Each is `DATABASE=NAME`, or `NAME` for all others. `override` also replaces a scanned service."""
        self._names = {fold(database): name for database, _, name in (s.rpartition("=") for s in given)}
        self._override = override

    def path(self, node: GraphNode) -> tuple[str, ...]:
        """A table's service, database, schema and name, as the server spells them."""
        parts = table_parts(node)
        if len(parts) != 3 and (node.parts or len(parts) != 4):
            raise Rejected(f"{node.name} is not named as database.schema.table")
        *scanned, database, schema, table = parts
        service = self._override or next(iter(scanned), None) or self._names.get(fold(database))
        if (service := service or self._names.get("")) is None:
            raise Rejected(f"no --service is given for the database {database}")
        if any(text in part for part in (service, database, schema) for text in ('"', "::", "\n", "\r")):
            raise Rejected("OpenMetadata allows no double quote, line break or :: in a database or schema")
        return service, database, schema, encoded(table)


def table_parts(node: GraphNode) -> tuple[str, ...]:
    parts = node.native_parts or split_name(node.name)
    # MySQL has no level above its schemas, so OpenMetadata's connector calls the database "default".
    return ("default", *parts[-2:]) if node.namespace.startswith("mysql://") else parts


def qualified(*parts: str) -> str:
    return ".".join(f'"{part}"' if "." in part else part for part in parts)


def encoded(name: str) -> str:
    for text, spelling in _RESERVED.items():
        name = name.replace(text, spelling)
    return name


def decoded(name: str) -> str:
    for text, spelling in _RESERVED.items():
        name = name.replace(spelling, text)
    return name
