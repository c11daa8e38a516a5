"""A stand-in for an OpenMetadata server, with the rules that its source has for the routes that we use."""

import uuid
from urllib.parse import unquote

PARENTS = {
    "databases": ("service", "services/databaseServices"),
    "databaseSchemas": ("database", "databases"),
    "tables": ("databaseSchema", "databaseSchemas"),
    "tags": ("classification", "classifications"),
}


def quoted(name):
    return f'"{name}"' if "." in name else name


class OpenMetadata:
    def __init__(self):
        #: By collection and fully qualified name.
        self.entities = {}
        #: The details, by the ids of both ends.
        self.edges = {}

    def pairs(self):
        names = {each["id"]: each["name"] for each in self.entities.values()}
        return sorted(f"{names[source]}>{names[target]}" for source, target in self.edges)

    def __call__(self, method, path, body):
        route = path.removeprefix("/api/v1/").partition("?")[0]
        try:
            if route.startswith("lineage"):
                return 200, self._lineage(method, route.split("/")[2::2], body)
            if method == "PUT":
                return 200, self.put(route, body)
            collection, _, name = route.partition("/name/")
            return 200, self.entities[collection, unquote(name)]
        except KeyError as error:
            return 404, {"code": 404, "message": f"instance for {error} not found"}
        except AssertionError as error:
            return 400, {"code": 400, "message": f"bad request {error}"}

    def put(self, collection, body):
        fqn = quoted(body["name"])
        if collection in PARENTS:
            member, parents = PARENTS[collection]
            fqn = f"{self.entities[parents, body[member]]['fullyQualifiedName']}.{fqn}"
        entity = {**body, "id": str(uuid.uuid5(uuid.NAMESPACE_OID, fqn)), "fullyQualifiedName": fqn}
        for holder in (body, *body.get("columns", ())):
            assert all(self.entities["tags", tag["tagFQN"]] for tag in holder.get("tags", ()))
        entity["columns"] = [self._column(fqn, column) for column in body.get("columns", ())]
        self.entities[collection, fqn] = entity
        return entity

    def _column(self, table, column):
        kind, shown = column["dataType"], column["dataTypeDisplay"]
        assert not set(column["name"]) & set('>"')
        assert kind not in ("CHAR", "VARCHAR", "BINARY", "VARBINARY") or "dataLength" in column
        assert kind != "ARRAY" or (column.get("arrayDataType") and shown.startswith("array<"))
        assert kind != "STRUCT" or (column.get("children") and shown.startswith("struct<"))
        return {**column, "fullyQualifiedName": f"{table}.{quoted(column['name'])}"}

    def _lineage(self, method, ids, body):
        if method == "PUT":
            edge = body["edge"]
            self.edges[edge["fromEntity"]["id"], edge["toEntity"]["id"]] = edge["lineageDetails"]
            return {}
        if method == "DELETE":
            return self.edges.pop(tuple(ids))
        tables = {
            each["id"]: {"id": each["id"], "type": "table", "fullyQualifiedName": fqn}
            for (collection, fqn), each in self.entities.items()
            if collection == "tables"
        }
        edges = [{"fromEntity": a, "toEntity": b, "lineageDetails": d} for (a, b), d in self.edges.items()]
        return {
            "entity": tables.pop(ids[0]),
            "nodes": list(tables.values()),
            "upstreamEdges": [edge for edge in edges if edge["toEntity"] == ids[0]],
            "downstreamEdges": [edge for edge in edges if edge["fromEntity"] == ids[0]],
        }
