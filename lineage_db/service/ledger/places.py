"""Which node of the history an OpenLineage dataset is."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from lineage_db.history.events import Origin
from lineage_db.history.ledger import addresses
from lineage_db.history.ledger.live import Live
from lineage_db.history.ledger.nodes import Nodes
from lineage_db.history.records import Node
from lineage_db.model import ObjectKind, Relation
from lineage_db.service.ledger.queries import query
from lineage_db.sqltext.names import fold, split_name

DUCKDB = "duckdb://"
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)", re.DOTALL)
_LOCAL = ("file", "file:", "file://", "file:///", "file://localhost")
_STORES = frozenset(("s3", "gs", "r2", "az", "abfs", "abfss", "wasb", "wasbs", "hdfs", "dbfs", "oss", "hf"))
_FILE_SCHEMES = _STORES | {"file", "http", "https", "ftp", "sftp"}
_SAME_SCHEME = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "postgresql": "postgres"}
_DEFAULT_PORTS = {"postgres": 5432, "mysql": 3306}


def by_name(namespace: str, name: str) -> Relation:
    """A file, or a dataset that is addressed by its name."""
    if namespace in _LOCAL:
        path = name.removeprefix("file://").removeprefix("file:")
        return _file(posixpath.normpath(re.sub("^//+", "/", path)) if path else name)
    if namespace == addresses.STAGE_NAMESPACE:
        return replace(_file(name), location=namespace)
    if url := _URL.fullmatch(namespace):
        scheme, host, path = url.groups()
        scheme = _SAME_SCHEME.get(scheme.lower(), scheme.lower())
        if scheme in _FILE_SCHEMES and host:
            return _file(f"{scheme}://{host}{path.rstrip('/')}/{name.strip('/')}".rstrip("/"))
        if scheme in _DEFAULT_PORTS:
            port = "" if re.search(r":\d+$", host) else f":{_DEFAULT_PORTS[scheme]}"
            namespace = f"{scheme}://{host}{port}{path.rstrip('/')}"
    return Relation("", "", name, catalog_type="openlineage", location=namespace)


def _file(path: str) -> Relation:
    return Relation("", "", path, ObjectKind.STAGE, "file")


class ReportedNodes(Nodes):
    """An event may be late, so naming a dropped object does not bring it back."""

    def existing(self, relation: Relation, origin: Origin, time_us: int) -> Node:
        address = addresses.place(relation, origin).address
        return self.at(address) or self.build(relation, origin, time_us)

    def at(self, address: str) -> Node | None:
        return self.holder(address) or self.dropped_predecessor(address)


class Places:
    def __init__(self, live: Live) -> None:
        self._live = live
        self.nodes = ReportedNodes(live.nodes.workspace)
        self.nodes.changed_names = live.nodes.changed_names

    def address(self, relation: Relation) -> str:
        return addresses.place(relation, self._live.origin).address

    def candidate(self, namespace: str, name: str) -> Relation:
        """What `relation` will ask the history about, so that many can be loaded at once."""
        return self._in_duckdb(namespace, name) or by_name(namespace, name)

    def relation(self, namespace: str, name: str) -> Relation:
        table = self._in_duckdb(namespace, name)
        if table is None:
            return by_name(namespace, name)
        if found := self._attached(table):
            return found
        # A relative path may mean some other file of that name, so the table must be there too.
        is_sure = os.path.isabs(namespace.removeprefix(DUCKDB)) or self.nodes.at(self.address(table))
        return table if is_sure else by_name(namespace, name)

    def node(self, relation: Relation, time_us: int) -> Node:
        if node := self.nodes.at(self.address(relation)):
            return node
        node = self.nodes.build(relation, self._live.origin, time_us)
        if (
            relation.catalog in self._live.aliases
            and self._is_attached(relation)
            and relation.columns is None
        ):
            self.nodes.drop(node, self._live.now_us)  # whatever takes the name later is its next build
        return node

    def _in_duckdb(self, namespace: str, name: str) -> Relation | None:
        if not namespace.startswith(DUCKDB) or not 1 <= len(parts := split_name(name)) <= 3:
            return None
        location = self._location(namespace.removeprefix(DUCKDB))
        if location is None:
            return None
        stem = os.path.basename(location).partition(".")[0]
        aliases = [*self._files.get(location, ()), stem]
        # dbt gives the tables of attached catalogs the main file's namespace.
        if len(parts) == 3 and fold(parts[0]) not in map(fold, aliases):
            return None
        alias = aliases[0]
        if not self._is_attached(Relation(alias, "", "", location=location)):
            home = self._live.origin.home
            alias = f"{alias} (elsewhere)" if home and fold(alias) == fold(home) else alias
        return Relation(alias, parts[-2] if len(parts) > 1 else "main", parts[-1], location=location)

    def _location(self, path: str) -> str | None:
        if os.path.isabs(path):
            return os.path.realpath(path) if path not in self._files else path
        tail = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(path))
        fitting = [location for location in self._files if location.endswith(tail)]
        return fitting[0] if len(fitting) == 1 else None

    def _is_attached(self, relation: Relation) -> bool:
        database = self._live.catalog.databases().get(fold(relation.catalog))
        return database is not None and database.location == relation.location

    def _attached(self, table: Relation) -> Relation | None:
        found = self._live.catalog.relation(table.parts) if self._is_attached(table) else None
        return found and replace(found, columns=found.columns or ())

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """The aliases of each DuckDB file that is attached or in the history, today's first."""
        files = defaultdict(list)
        for database in self._live.catalog.databases().values():
            if database.type == "duckdb" and database.location and database.alias in self._live.aliases:
                files[database.location].append(database.alias)
        for location, alias in query(self.nodes.workspace.store, "duckdb_files"):
            files[location].append(alias)
        return dict(files)
