"""Registers the service, databases, schemas, tags and tables that lineage needs.

OpenMetadata has no connector for DuckDB, so nothing else would.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Protocol

from lineage_db.engine.compat import Connection
from lineage_db.exports.openmetadata.columns import column
from lineage_db.exports.openmetadata.names import Rejected, Services, encoded, qualified
from lineage_db.graph.model import GraphNode
from lineage_db.graph.queries import run

Json = dict[str, Any]
#: By object id: the column or None, the tag, and how it got there.
Tags = dict[str, list[tuple[str | None, str, str]]]

_SERVICE_TYPE = "CustomDatabase"
_CLASSIFICATION = "lineage_db"


class EntityStore(Protocol):
    def entity(self, collection: str, fqn: str) -> Json | None: ...

    def put(self, collection: str, body: Json) -> None: ...


def read_tags(con: Connection) -> Tags:
    """Each column's own tags, and those that reach it unmasked."""
    tags: Tags = defaultdict(list)
    for object_id, name, tag, is_own in run(con, "exports/tags"):
        tags[object_id].append((name, tag, "Automated" if is_own else "Propagated"))
    return tags


class Registrar:
    """Makes what is missing. Of what exists it updates only the tables of a custom service."""

    def __init__(self, server: EntityStore, services: Services, tags: Tags) -> None:
        self._server, self._services, self._tagged = server, services, tags
        self._known: dict[tuple[str, str], Json] = {}
        self._tags: dict[str, str] = {}
        self.tables = 0
        self.problems: list[str] = []

    def register(self, nodes: Iterable[GraphNode]) -> None:
        for node in nodes:
            if node.domain != "STAGE" and node.status != "DROPPED":
                try:
                    self._table(node)
                except Rejected as error:
                    self.problems.append(f"{node.name}: {error}")

    def _table(self, node: GraphNode) -> None:
        service, database, schema, name = self._services.path(node)
        connection = {"config": {"type": _SERVICE_TYPE}}
        found = self._need(
            "services/databaseServices", [service], serviceType=_SERVICE_TYPE, connection=connection
        )
        self._need("databases", [service, database], service=qualified(service))
        self._need("databaseSchemas", [service, database, schema], database=qualified(service, database))
        has_connector = found.get("serviceType") != _SERVICE_TYPE
        if has_connector and self._server.entity("tables", qualified(service, database, schema, name)):
            return
        columns = [
            column(each.name, each.type) | {"ordinalPosition": position} | self._described(node, each.name)
            for position, each in enumerate(node.columns, 1)
        ]
        body = {
            "name": name,
            "databaseSchema": qualified(service, database, schema),
            "tableType": "View" if node.domain == "VIEW" else "Regular",
            "columns": columns,
        }
        self._server.put("tables", body | self._described(node, None))
        self.tables += 1

    def _described(self, node: GraphNode, name: str | None) -> Json:
        """The description and tags of a table, or of a column. A field's tag counts as its column's."""
        tags = {
            self._tag(tag): {"source": "Classification", "labelType": how, "state": "Confirmed"}
            for tagged, tag, how in self._tagged.get(node.id, ())
            if tagged == name or (name and tagged and tagged.startswith(f"{name}."))
        }
        found = {
            "description": node.descriptions.get(name),
            "tags": [{"tagFQN": tag, **label} for tag, label in tags.items()],
        }
        return {member: value for member, value in found.items() if value}

    def _tag(self, tag: str) -> str:
        """A tag that the server has under its full name, such as PII.Sensitive, is used as it is."""
        if tag not in self._tags:
            self._tags[tag] = tag
            if "." not in tag or self._server.entity("tags", tag) is None:
                path = [_CLASSIFICATION, encoded(tag)]
                self._need("classifications", path[:1], description="The tags that lineage_db keeps.")
                self._need("tags", path, classification=_CLASSIFICATION, description="Set in lineage_db.")
                self._tags[tag] = qualified(*path)
        return self._tags[tag]

    def _need(self, collection: str, path: list[str], **members: object) -> Json:
        """An entity, made if it is missing. A PUT on one that exists would reset what people gave it."""
        key = (collection, qualified(*path))
        if key not in self._known:
            if (found := self._server.entity(*key)) is None:
                self._server.put(collection, found := {"name": path[-1], **members})
            self._known[key] = found
        return self._known[key]
